package org.pvedge.locating;

import static org.pvedge.Figures.fixed;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pvedge.Cause;
import org.pvedge.Problem;

/** A photo has no scale, but the tablets in it share one. As in {@code pvedge/locating/neighbours.py}. */
public final class Neighbours {
    /** In the natural logarithm of length. A camera tilted by 25 degrees moves neighbours about half as far. */
    public static final double LEAST_SIZE_TOLERANCE = 0.12;

    /** Near ones only, as perspective changes the scale across a tray. */
    private static final int NEIGHBOURS = 5;

    private static final double OUTLINE_ERROR_PX = 3;

    private Neighbours() {}

    /** Whether the length of one of a photo's whole tablets disagrees with most of its neighbours'. */
    public static Optional<Problem> sizeProblem(List<Located> tablets, int index, double tolerance) {
        double gap = sizeGap(tablets, index);
        if (Math.abs(gap) > Math.max(tolerance, OUTLINE_ERROR_PX / tablets.get(index).lengthPx())) {
            double ratio = Math.exp(gap);
            String difference = fixed(100 * Math.abs(ratio - 1), 0) + (ratio < 1 ? "% shorter" : "% longer");
            return Optional.of(new Problem(Cause.SIZE, difference + " than the tablets beside it"));
        }
        return Optional.empty();
    }

    /** The logarithm of the tablet's length over that of a neighbour: the one whose gap is the median. */
    private static double sizeGap(List<Located> tablets, int index) {
        Located tablet = tablets.get(index);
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

    private static double distance(Located one, Located other) {
        return Math.hypot(
                one.window().cx() - other.window().cx(),
                one.window().cy() - other.window().cy());
    }
}
