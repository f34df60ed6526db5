package org.pvedge.locating;

import java.util.ArrayList;
import java.util.List;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Point;
import org.pvedge.imaging.Window;

/**
 * A tablet, a fragment, or something that may be one. Lengths are pixels of the upright photo.
 *
 * @param window tight around the outline, its width along the long axis
 * @param cut whether it runs past the photo's edge
 * @param outline clockwise
 */
public record Detection(
        Box box,
        Window window,
        double confidence,
        double fragment,
        boolean cut,
        double sharpness,
        double brightness,
        double blownOut,
        List<Point> outline) {

    private static final int OUTLINE_START = 15;

    /** From a row of the planner's {@code finds}, whose columns are in the order of this record. */
    static Detection of(float[] row) {
        List<Point> outline = new ArrayList<>();
        for (int i = OUTLINE_START; i < row.length; i += 2) {
            outline.add(new Point(row[i], row[i + 1]));
        }
        Box box = new Box((int) row[0], (int) row[1], (int) row[2], (int) row[3]);
        Window window = new Window(row[4], row[5], row[6], row[7], row[8]);
        return new Detection(
                box, window, row[9], row[10], row[11] != 0, row[12], row[13], row[14], List.copyOf(outline));
    }

    public double lengthPx() {
        return window.length();
    }
}
