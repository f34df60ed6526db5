package org.pvedge.model;

import java.io.IOException;

/** How good tablets looked when the model was made, in natural logarithms. */
public record Baseline(Spread brightness, Spread sharpness, Spread lengthPx) {
    private static final double LARGEST_LOGARITHM = 100;
    private static final int MOST_TABLETS = 1_000_000_000;

    /** One measure, over {@code count} tablets. */
    public record Spread(double mean, double deviation, int count) {}

    static Baseline of(JsonFields json) throws IOException {
        return new Baseline(
                spread(json.object("brightness")), spread(json.object("sharpness")), spread(json.object("length_px")));
    }

    private static Spread spread(JsonFields json) throws IOException {
        return new Spread(
                json.number("mean", -LARGEST_LOGARITHM, LARGEST_LOGARITHM),
                json.number("deviation", 0, LARGEST_LOGARITHM),
                json.integer("count", 1, MOST_TABLETS));
    }
}
