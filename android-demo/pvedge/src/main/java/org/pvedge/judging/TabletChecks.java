package org.pvedge.judging;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.pvedge.Cause;
import org.pvedge.Heat;
import org.pvedge.Problem;
import org.pvedge.imaging.Point;
import org.pvedge.locating.Measures;
import org.pvedge.model.Bounds;
import org.pvedge.model.OperatingRange;

/** What is wrong with a tablet itself, in a technician's words. As in {@code pvedge/results/judging/tablet.py}. */
final class TabletChecks {
    static final Problem FRAGMENT = new Problem(Cause.FRAGMENT, "its outline is that of a broken piece");

    /** Times the bounds of the good tablets' length over width. */
    private static final double OTHER_SHAPE = 1.2;
    /** A crack changes the whole face too, and may score a little above its hottest cell. */
    private static final double WHOLE_LEAD = 0.08;
    /** Of a heat map's cells. If more are hot, no one place is to blame. */
    private static final double LOCAL_SHARE = 0.45;
    /** Of the way from the tablet's middle to its outline. */
    private static final double EDGE_FROM = 0.7;

    private TabletChecks() {}

    /** Proportions so far off that no light, focus or tilt explains them. */
    static Optional<Problem> shapeProblem(Measures measures, OperatingRange range) {
        Bounds usual = range.usualOf("elongation");
        if (new Bounds(usual.low() / OTHER_SHAPE, usual.high() * OTHER_SHAPE).contains(measures.get("elongation"))) {
            return Optional.empty();
        }
        return Optional.of(new Problem(Cause.OTHER_PRODUCT, "another product: it is " + proportions(measures, range)));
    }

    /** Whether the table is known, and looks as it did beside the good tablets. */
    static boolean sameTable(Measures measures, OperatingRange range) {
        return range.usual().containsKey("table_brightness")
                && !unusual(measures, range, "table_brightness", "table_red", "table_blue");
    }

    /** Another shade or tint on an unchanged table. A change of light would have changed the table too. */
    static Optional<Problem> colourProblem(Measures measures, OperatingRange range) {
        if (!sameTable(measures, range)) {
            return Optional.empty();
        }
        String words = " than the good tablets, on an unchanged table";
        if (unusual(measures, range, "red", "blue")) {
            return Optional.of(new Problem(Cause.COLOUR, "another colour" + words));
        }
        if (unusual(measures, range, "shade")) {
            String shade = measures.get("shade") < range.usualOf("shade").low() ? "darker" : "paler";
            return Optional.of(new Problem(Cause.COLOUR, shade + words));
        }
        return Optional.empty();
    }

    /** Another size or shade than was taught, on a rig, where the distance and the light are known. */
    static Optional<Problem> rigProblem(Measures measures, OperatingRange range) {
        if (unusual(measures, range, "length_px")) {
            String word = measures.get("length_px") < range.usualOf("length_px").low() ? "shorter" : "longer";
            return Optional.of(
                    new Problem(Cause.SIZE, word + " than the good tablets, or the camera's distance has changed"));
        }
        if (unusual(measures, range, "rig_brightness")) {
            boolean darker = measures.get("rig_brightness")
                    < range.usualOf("rig_brightness").low();
            return Optional.of(new Problem(
                    Cause.COLOUR, (darker ? "darker" : "paler") + " than the good tablets, on an unchanged table"));
        }
        return Optional.empty();
    }

    /**
     * Why a good-only score reached {@code limit}; empty if one place is to blame, which is damage.
     *
     * @param range null if the model has none
     */
    static Optional<Problem> anomalyProblem(
            double score, Heat heat, double limit, Measures measures, OperatingRange range) {
        if (range != null && unusual(measures, range, "elongation")) {
            return Optional.of(new Problem(Cause.SHAPE, "misshapen: " + proportions(measures, range)));
        }
        // NumPy compares a heat map in its own single precision.
        float[] cells = heat.values();
        double hotCells = IntStream.range(0, cells.length)
                .filter(cell -> cells[cell] >= (float) limit)
                .count();
        if (heat.peak() >= (float) Math.max(score - WHOLE_LEAD, limit) && hotCells / cells.length <= LOCAL_SHARE) {
            return Optional.empty();
        }
        if (range != null && unusual(measures, range, "red", "blue")) {
            return Optional.of(new Problem(Cause.COLOUR, "another colour than the good tablets"));
        }
        return Optional.of(
                new Problem(Cause.OTHER_PRODUCT, "unlike the good tablets in its imprint, outline or texture"));
    }

    /** Where on the tablet a point of the photo lies. */
    static String placeOf(Point point, List<Point> outline) {
        Point middle = Point.mean(outline);
        Point way = point.minus(middle);
        double radius = 0;
        double bestAlignment = Double.NEGATIVE_INFINITY;
        for (Point corner : outline) {
            Point offset = corner.minus(middle);
            double length = Math.max(offset.length(), 1e-6);
            double alignment = (offset.x() * way.x() + offset.y() * way.y()) / length;
            if (alignment > bestAlignment) {
                bestAlignment = alignment;
                radius = length;
            }
        }
        return way.length() >= EDGE_FROM * radius ? "near the edge" : "on the face";
    }

    private static boolean unusual(Measures measures, OperatingRange range, String... names) {
        return Arrays.stream(names)
                .filter(range.usual()::containsKey)
                .anyMatch(name -> !range.usualOf(name).contains(measures.get(name)));
    }

    private static String proportions(Measures measures, OperatingRange range) {
        boolean rounder =
                measures.get("elongation") < range.usualOf("elongation").low();
        return (rounder ? "rounder" : "more slender") + " than the good tablets";
    }
}
