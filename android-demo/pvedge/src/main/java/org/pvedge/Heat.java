package org.pvedge;

import org.pvedge.imaging.Point;
import org.pvedge.imaging.Window;

/** Where a score comes from: a coarse grid over {@code window}, row by row, on the scale of the score. */
public record Heat(Window window, int columns, int rows, float[] values) {
    /** The highest value; NaN if any is. */
    public float peak() {
        return values[hottestCell()];
    }

    /** The point of the photo at which the heat is highest. */
    public Point hottestPoint() {
        int cell = hottestCell();
        return window.inPhoto(new Point(cell % columns + 0.5, cell / columns + 0.5), columns, rows);
    }

    private int hottestCell() {
        int hottest = 0;
        for (int cell = 1; cell < values.length; cell++) {
            if (Float.compare(values[cell], values[hottest]) > 0) {
                hottest = cell;
            }
        }
        return hottest;
    }
}
