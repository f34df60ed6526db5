package org.pvedge.locating;

import static org.pvedge.Figures.fixed;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pvedge.Cause;
import org.pvedge.Problem;

/** Compares each tablet's size with the others in its photo, as {@code pvedge/locating/neighbours.py} does. */
public final class Neighbours {
    /** A log ratio of lengths. Tilting the camera by 25 degrees makes neighbours differ by about half of it. */
    public static final double LEAST_SIZE_TOLERANCE = 0.12;

    /** Near ones only, as perspective changes the scale across a tray. */
    private static final int NEIGHBOURS = 5;

    private static final double OUTLINE_ERROR_PX = 3;

    /** The jump that separates two groups, in tolerances. */
    private static final double GROUP_JUMP = 1.25;

    private Neighbours() {}

    /** Whether the length of one of a photo's whole tablets disagrees with most of the others'. */
    public static Optional<Problem> sizeProblem(List<Detection> tablets, int index, double tolerance) {
        double least = Math.max(tolerance, OUTLINE_ERROR_PX / tablets.get(index).lengthPx());
        double near = sizeGap(tablets, index);
        double gap = Math.abs(near) > least ? near : groupGap(tablets, index, tolerance);
        if (Math.abs(gap) > least) {
            double ratio = Math.exp(gap);
            String difference = fixed(100 * Math.abs(ratio - 1), 0) + (ratio < 1 ? "% shorter" : "% longer");
            return Optional.of(new Problem(Cause.SIZE, difference + " than the tablets beside it"));
        }
        return Optional.empty();
    }

    /** The log ratio of the tablet's length to a neighbour's: the median one by absolute value. */
    private static double sizeGap(List<Detection> tablets, int index) {
        Detection tablet = tablets.get(index);
        List<Double> gaps = IntStream.range(0, tablets.size())
                .filter(other -> other != index)
                .mapToObj(tablets::get)
                .sorted(Comparator.comparingDouble(other -> distance(tablet, other)))
                .limit(NEIGHBOURS)
                .map(other -> Math.log(tablet.lengthPx()) - Math.log(other.lengthPx()))
                .sorted(Comparator.comparingDouble(Math::abs))
                .collect(Collectors.toList());
        return gaps.isEmpty() ? 0 : gaps.get((gaps.size() - 1) / 2);
    }

    /**
     * As {@link #sizeGap}, for tablets of another size that lie together. A jump in the sorted lengths separates two
     * groups. The gap is 0 in the group that outnumbers every other, and elsewhere it is to the median of the others.
     */
    private static double groupGap(List<Detection> tablets, int index, double tolerance) {
        double own = Math.log(tablets.get(index).lengthPx());
        double[] ranked = tablets.stream().mapToDouble(each -> Math.log(each.lengthPx())).sorted().toArray();
        List<Double> others = new ArrayList<>();
        int ownCount = 0;
        int mostOthers = 0;
        for (int start = 0, end = 1; end <= ranked.length; end++) {
            if (end < ranked.length && ranked[end] - ranked[end - 1] <= GROUP_JUMP * tolerance) {
                continue;
            }
            if (ranked[start] <= own && own <= ranked[end - 1]) {
                ownCount = end - start;
            } else {
                mostOthers = Math.max(mostOthers, end - start);
                Arrays.stream(ranked, start, end).forEach(others::add);
            }
            start = end;
        }
        return ownCount > mostOthers ? 0 : own - others.get((others.size() - 1) / 2);
    }

    private static double distance(Detection one, Detection other) {
        return Math.hypot(
                one.window().cx() - other.window().cx(),
                one.window().cy() - other.window().cy());
    }
}
