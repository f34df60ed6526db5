package org.pvedge.model;

/** The picture quality that a tablet needs before its score is trusted. */
public record Limits(
        double minConfidence,
        double minLengthPx,
        double minSharpness,
        double maxBlurPx,
        double minBrightness,
        double maxBlownOut,
        double maxFragment,
        double maxOverlap) {}
