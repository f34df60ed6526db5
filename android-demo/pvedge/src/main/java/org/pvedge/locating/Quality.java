package org.pvedge.locating;

import static org.pvedge.Figures.fixed;

import java.util.Optional;
import org.pvedge.Cause;
import org.pvedge.Problem;
import org.pvedge.model.Limits;

/** Why a picture of a tablet cannot be trusted by any model, as in {@code pvedge/locating/detection.py}. */
public final class Quality {
    private Quality() {}

    /** The first limit that the tablet misses, with its cure. A measure that is NaN misses its limit. */
    public static Optional<Problem> pictureProblem(Detection tablet, Limits limits) {
        double lengthPx = tablet.lengthPx();
        if (!(tablet.brightness() >= limits.minBrightness())) {
            return problem(Cause.LIGHT, "too dark: add light");
        }
        if (!(tablet.blownOut() <= limits.maxBlownOut())) {
            return problem(Cause.LIGHT, "blown out: use less light or a shorter exposure");
        }
        // A small tablet always has a low sharpness, so blur counts only when it is wider than maxBlurPx.
        if (!(tablet.sharpness() >= limits.minSharpness() || lengthPx <= limits.maxBlurPx() * tablet.sharpness())) {
            return problem(Cause.FOCUS, "too blurred: hold the camera still and focus on the tablet");
        }
        if (!(tablet.confidence() >= limits.minConfidence())) {
            return problem(
                    Cause.UNEXPLAINED_OBJECT,
                    "something unclear lies here: if it is not a tablet, take it out of view");
        }
        if (tablet.cut()) {
            return problem(Cause.CUT, "cut by the photo's edge: bring the whole tablet into view");
        }
        if (!(tablet.overlap() <= limits.maxOverlap())) {
            return problem(Cause.OVERLAP, "it overlaps another: spread the tablets out");
        }
        if (!(lengthPx >= limits.minLengthPx())) {
            String figures = fixed(lengthPx, 0) + " px, under " + fixed(limits.minLengthPx(), 0);
            return problem(Cause.SCALE, "too small (" + figures + "): move the camera closer");
        }
        return Optional.empty();
    }

    private static Optional<Problem> problem(Cause cause, String reason) {
        return Optional.of(new Problem(cause, reason));
    }
}
