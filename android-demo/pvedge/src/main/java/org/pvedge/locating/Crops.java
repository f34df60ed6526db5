package org.pvedge.locating;

import java.util.ArrayList;
import java.util.List;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.Picture;
import org.pvedge.imaging.Point;
import org.pvedge.imaging.Window;
import org.pvedge.model.Geometry;
import org.pvedge.model.Geometry.Framing;

/** From a located tablet to the crop that a model scores, as {@code pvedge/locating/crops.py} does it. */
public final class Crops {
    private Crops() {}

    /** The part of the photo that {@link #crop} shows. */
    public static Window window(Detection tablet, Geometry geometry) {
        if (geometry.framing() == Framing.UPRIGHT) {
            return upright(Window.of(tablet.box()), geometry);
        }
        boolean atAnyAngle = geometry.framing() == Framing.FITTED && geometry.width() == geometry.height();
        return level(atAnyAngle ? circumscribed(tablet.outline()) : tablet.window(), geometry);
    }

    /** The graph's input for this tablet. */
    public static Picture crop(Photo photo, Detection tablet, Geometry geometry) {
        return masked(sample(photo, tablet, geometry), tablet, geometry);
    }

    /** The crop with nothing blacked out. */
    public static Picture sample(Photo photo, Detection tablet, Geometry geometry) {
        return photo.sample(window(tablet, geometry), geometry.width(), geometry.height());
    }

    /** The graph's input, from the {@link #sample}. */
    public static Picture masked(Picture sample, Detection tablet, Geometry geometry) {
        if (geometry.framing() != Framing.FITTED) {
            return sample;
        }
        Window window = window(tablet, geometry);
        Picture crop = new Picture(sample.width(), sample.height(), sample.rgb().clone());
        List<Point> outline = new ArrayList<>();
        tablet.outline().forEach(point -> outline.add(window.inCrop(point, crop.width(), crop.height())));
        blackOut(crop, new Mask(dilate(outline, geometry.rim() * crop.width()), crop.width(), crop.height()));
        return crop;
    }

    private static Window upright(Window box, Geometry geometry) {
        double padding = 2 * geometry.margin() * box.length();
        return box.resized(
                box.width() + (box.length() - box.width()) * geometry.squareness() + padding,
                box.height() + (box.length() - box.height()) * geometry.squareness() + padding);
    }

    private static Window level(Window tight, Geometry geometry) {
        double padding = 2 * geometry.margin() * Math.min(tight.width(), tight.height());
        Window padded = tight.resized(tight.width() + padding, tight.height() + padding);
        if (geometry.framing() != Framing.FITTED) {
            return padded;
        }
        double scale = Math.max(padded.width() / geometry.width(), padded.height() / geometry.height());
        return padded.resized(scale * geometry.width(), scale * geometry.height());
    }

    /** The square around the outline's centre of area that holds it at any angle. */
    private static Window circumscribed(List<Point> outline) {
        Point centre = centreOfArea(outline);
        double radius = 0;
        for (Point point : outline) {
            radius = Math.max(radius, point.minus(centre).length());
        }
        return new Window(centre.x(), centre.y(), 2 * radius, 2 * radius, 0);
    }

    private static Point centreOfArea(List<Point> outline) {
        Point middle = Point.mean(outline);
        double x = 0;
        double y = 0;
        double total = 0;
        for (int i = 0; i < outline.size(); i++) {
            Point a = outline.get(i).minus(middle);
            Point b = around(outline, i + 1).minus(middle);
            double area = Math.abs(a.x() * b.y() - a.y() * b.x()) + 1e-9;
            x += area * (a.x() + b.x());
            y += area * (a.y() + b.y());
            total += area;
        }
        return new Point(middle.x() + x / (3 * total), middle.y() + y / (3 * total));
    }

    /** Moves the outline outwards: it can fall a little short of the edge, and would then hide a crack. */
    private static List<Point> dilate(List<Point> outline, double rimPx) {
        List<Point> wider = new ArrayList<>();
        for (int i = 0; i < outline.size(); i++) {
            Point along = around(outline, i + 1).minus(around(outline, i - 1));
            double step = rimPx / Math.max(along.length(), 1e-6);
            wider.add(outline.get(i).minus(new Point(-step * along.y(), step * along.x())));
        }
        return wider;
    }

    /** 0 outside the mask and at least 1 inside, so that the graph can tell tablet from table. */
    private static void blackOut(Picture crop, Mask mask) {
        for (int y = 0; y < crop.height(); y++) {
            for (int x = 0; x < crop.width(); x++) {
                for (int channel = 0; channel < Picture.CHANNELS; channel++) {
                    crop.setLevel(x, y, channel, mask.holds(x, y) ? Math.max(crop.level(x, y, channel), 1) : 0);
                }
            }
        }
    }

    private static Point around(List<Point> outline, int index) {
        return outline.get(Math.floorMod(index, outline.size()));
    }
}
