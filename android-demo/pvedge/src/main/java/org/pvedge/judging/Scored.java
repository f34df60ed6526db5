package org.pvedge.judging;

import org.pvedge.Heat;
import org.pvedge.locating.Detection;
import org.pvedge.locating.Measures;

/**
 * One tablet, and what the graphs made of it.
 *
 * @param probabilities one for each label of a classifier; none for a taught model
 * @param anomaly null unless the model is a classifier with a good-only detector
 */
public record Scored(
        Detection detection, Measures measures, double score, Heat heat, float[] probabilities, Anomaly anomaly) {

    /** The detector's answer. */
    public record Anomaly(double score, Heat heat) {}
}
