package org.pvedge.locating;

import java.util.ArrayList;
import java.util.List;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Point;
import org.pvedge.imaging.Window;

/**
 * An object on the surface: a tablet, a fragment or anything else. Lengths are pixels of the upright photo.
 *
 * @param window tight around the outline, its width along the long axis
 * @param confidence the probability that this is an object, and not a mark or a shadow
 * @param fragment the probability that it is a broken piece
 * @param overlap the probability that it lies on or under another object
 * @param cut whether it runs past the edge of the photo, or of the area searched
 * @param outline clockwise
 */
public record Detection(
        Box box,
        Window window,
        double confidence,
        double fragment,
        double overlap,
        boolean cut,
        double sharpness,
        double brightness,
        double blownOut,
        List<Point> outline) {

    private static final int OUTLINE_START = 16;

    /** From a row of the selector: the box, cut, the window, six numbers in this record's order, the outline. */
    static Detection of(float[] row) {
        List<Point> outline = new ArrayList<>();
        for (int i = OUTLINE_START; i < row.length; i += 2) {
            outline.add(new Point(row[i], row[i + 1]));
        }
        Box box = new Box((int) row[0], (int) row[1], (int) row[2], (int) row[3]);
        Window window = new Window(row[5], row[6], row[7], row[8], row[9]);
        return new Detection(
                box, window, row[10], row[11], row[12], row[4] != 0, row[13], row[14], row[15], List.copyOf(outline));
    }

    public double lengthPx() {
        return window.length();
    }
}
