package org.pvedge.locating;

import java.util.Map;

/** The measures of a tablet's picture. pvedge's {@code docs/model-file.md} defines them. */
public record Measures(Map<String, Double> byName) {
    /** For a model that has no operating range. */
    public static final Measures NONE = new Measures(Map.of());

    private static final double LEAST_CHROMA_LEVELS = 0.05;

    public double get(String name) {
        return byName.get(name);
    }

    /** Whether the picture is monochrome. In colour, sensor noise alone exceeds this chroma. */
    public boolean isMono() {
        return get("chroma") < LEAST_CHROMA_LEVELS;
    }
}
