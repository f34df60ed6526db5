package org.pvedge.imaging;

import java.util.List;

/** A place in a picture: pixel edges lie on integers, and y runs down. */
public record Point(double x, double y) {
    public static Point mean(List<Point> points) {
        return new Point(
                points.stream().mapToDouble(Point::x).sum() / points.size(),
                points.stream().mapToDouble(Point::y).sum() / points.size());
    }

    public Point minus(Point other) {
        return new Point(x - other.x, y - other.y);
    }

    public double length() {
        return Math.hypot(x, y);
    }
}
