package org.pvedge.model;

import java.io.IOException;

/** Both ends are inside. An infinite {@code high} is no limit. */
public record Bounds(double low, double high) {
    public static final Bounds ANY = from(0);

    public static Bounds from(double low) {
        return new Bounds(low, Double.POSITIVE_INFINITY);
    }

    static Bounds of(JsonFields json) throws IOException {
        return new Bounds(
                json.keys().contains("low") ? json.amount("low") : ANY.low,
                json.has("high") ? json.amount("high") : ANY.high);
    }

    /** False for NaN. */
    public boolean contains(double value) {
        return low <= value && value <= high;
    }
}
