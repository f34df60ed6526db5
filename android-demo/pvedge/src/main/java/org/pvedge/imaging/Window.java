package org.pvedge.imaging;

/** A turned rectangle. Its width axis points along (cos a, sin a), so a positive angle is clockwise. */
public record Window(double cx, double cy, double width, double height, double angleDeg) {
    public static Window of(Box box) {
        return new Window((box.x0() + box.x1()) / 2.0, (box.y0() + box.y1()) / 2.0, box.width(), box.height(), 0);
    }

    public Window resized(double newWidth, double newHeight) {
        return new Window(cx, cy, newWidth, newHeight, angleDeg);
    }

    public double length() {
        return Math.max(width, height);
    }

    /** A point of the photo, as pixels of a crop of that size which shows this window. */
    public Point inCrop(Point point, int cropWidth, int cropHeight) {
        double cos = Math.cos(Math.toRadians(angleDeg));
        double sin = Math.sin(Math.toRadians(angleDeg));
        double x = point.x() - cx;
        double y = point.y() - cy;
        return new Point(
                (x * cos + y * sin) * (cropWidth / width) + cropWidth / 2.0,
                (y * cos - x * sin) * (cropHeight / height) + cropHeight / 2.0);
    }

    /** The reverse of {@link #inCrop}. */
    public Point inPhoto(Point point, int cropWidth, int cropHeight) {
        double cos = Math.cos(Math.toRadians(angleDeg));
        double sin = Math.sin(Math.toRadians(angleDeg));
        double x = (point.x() / cropWidth - 0.5) * width;
        double y = (point.y() / cropHeight - 0.5) * height;
        return new Point(cx + (x * cos - y * sin), cy + (x * sin + y * cos));
    }
}
