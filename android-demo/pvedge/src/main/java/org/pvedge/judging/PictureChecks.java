package org.pvedge.judging;

import static org.pvedge.Figures.fixed;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.pvedge.Cause;
import org.pvedge.Problem;
import org.pvedge.locating.Measures;
import org.pvedge.model.Bounds;
import org.pvedge.model.OperatingRange;

/**
 * Holds the picture of a tablet against a model's operating range, as {@code pvedge/results/judging/picture.py} does.
 */
final class PictureChecks {
    private static final Words TINT =
            plain("the colours are off for this model: check the product, lamp and white balance");
    private static final Words BLUR =
            plain("too blurred for this model: hold the camera still and focus on the tablet");
    private static final Words NONE = plain("");
    private static final Set<String> OF_LIGHT = Set.of("brightness", "red", "blue");

    /** In the order of checking, as small, dark and compressed pictures also lose detail. */
    private static final List<Cure> CURES = List.of(
            new Cure(
                    "length_px",
                    Cause.SCALE,
                    (px, low) -> length(px) + " and this model needs " + fixed(low, 0) + ": move closer",
                    (px, high) -> length(px) + " and this model takes at most " + fixed(high, 0) + ": move back"),
            new Cure(
                    "brightness",
                    Cause.LIGHT,
                    (value, low) -> "too dark for this model (brightness " + fixed(value, 2) + ", and it needs "
                            + fixed(low, 2) + "): add light",
                    (value, high) -> "too bright for this model (brightness " + fixed(value, 2) + ", and it takes "
                            + fixed(high, 2) + "): use less light"),
            new Cure("red", Cause.LIGHT, TINT, TINT),
            new Cure("blue", Cause.LIGHT, TINT, TINT),
            new Cure(
                    "blockiness",
                    Cause.FOCUS,
                    NONE,
                    plain("too strongly compressed for this model: save at a higher quality")),
            new Cure("sharpness", Cause.FOCUS, BLUR, NONE),
            new Cure("focus_x", Cause.FOCUS, BLUR, NONE),
            new Cure("focus_y", Cause.FOCUS, BLUR, NONE),
            new Cure(
                    "grain",
                    Cause.FOCUS,
                    plain("fine detail is lost: check the focus, and turn down compression, denoising and digital"
                            + " zoom"),
                    plain("too noisy for this model: add light, and turn down the camera's gain and sharpening")));

    private interface Words {
        String of(double value, double bound);
    }

    private record Cure(String measure, Cause cause, Words tooLow, Words tooHigh) {}

    private PictureChecks() {}

    /** A mono frame for a colour model, or one whose channels are in the wrong order. */
    static Optional<Problem> formatProblem(Measures measures, OperatingRange range) {
        if (range.colour() && measures.isMono()) {
            return Optional.of(new Problem(
                    Cause.LIGHT, "a mono or raw Bayer picture, and this model needs colour: give it in RGB"));
        }
        Bounds red = range.boundsOf("red");
        Bounds blue = range.boundsOf("blue");
        boolean straight = red.contains(measures.get("red")) || blue.contains(measures.get("blue"));
        if (!straight && red.contains(measures.get("blue")) && blue.contains(measures.get("red"))) {
            return Optional.of(new Problem(
                    Cause.LIGHT,
                    "red and blue look swapped: check the product, and declare BGR frames with order=\"bgr\""));
        }
        return Optional.empty();
    }

    /** Whether a tablet has the product's colour, which it could not have in a frame of a wrong format. */
    static boolean showsFormat(Measures measures, OperatingRange range) {
        return !formatProblem(measures, range).isPresent()
                && range.boundsOf("red").contains(measures.get("red"))
                && range.boundsOf("blue").contains(measures.get("blue"));
    }

    /** The first bound that the picture misses, with its cure. Without {@code light}, brightness and tint pass. */
    static Optional<Problem> rangeProblem(Measures measures, OperatingRange range, boolean light) {
        for (Cure cure : CURES) {
            double value = measures.get(cure.measure);
            Bounds bounds = range.boundsOf(cure.measure);
            if (!bounds.contains(value) && (light || !OF_LIGHT.contains(cure.measure))) {
                String reason = value < bounds.low()
                        ? cure.tooLow.of(value, bounds.low())
                        : cure.tooHigh.of(value, bounds.high());
                return Optional.of(new Problem(cure.cause, reason));
            }
        }
        return Optional.empty();
    }

    private static Words plain(String words) {
        return (value, bound) -> words;
    }

    private static String length(double px) {
        return "the tablet is " + fixed(Math.floor(px), 0) + " px long";
    }
}
