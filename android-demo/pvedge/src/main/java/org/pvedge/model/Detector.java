package org.pvedge.model;

/** A classifier's good-only detector. A tablet whose anomaly score reaches {@code threshold} is never normal. */
public record Detector(Geometry geometry, double threshold) {}
