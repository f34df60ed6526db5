package org.pvedge;

import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Point;

/**
 * One tablet's verdict. Positions are pixels of the upright photo.
 *
 * @param anomalyScore from a classifier's good-only detector: how unlike the normal photos the tablet is
 * @param probabilities by label, for a classifier; empty for a taught model
 * @param lengthMm on a rig that was taught with a length, unless the tablet is cut or unclear
 * @param widthMm likewise
 */
public record Tablet(
        Decision decision,
        double score,
        OptionalDouble anomalyScore,
        Map<String, Float> probabilities,
        Box box,
        List<Point> outline,
        Heat heat,
        OptionalDouble lengthMm,
        OptionalDouble widthMm) {

    public Verdict verdict() {
        return decision.verdict();
    }

    /** Null if the tablet is normal. */
    public Cause cause() {
        return decision.cause();
    }
}
