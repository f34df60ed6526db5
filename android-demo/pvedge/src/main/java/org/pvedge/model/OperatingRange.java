package org.pvedge.model;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * The pictures on which a model was proven, as bounds by the measure's name. Outside them a tablet is a retake.
 *
 * @param usual how good tablets and their table look, which tells another tablet from another light
 * @param colour whether the model was made from colour pictures alone, and so cannot judge a mono one
 * @param sizeTolerance how far the natural logarithm of a tablet's length may lie from its neighbours'
 */
public record OperatingRange(
        Map<String, Bounds> bounds, Map<String, Bounds> usual, boolean colour, double sizeTolerance) {

    static OperatingRange of(JsonFields json) throws IOException {
        return new OperatingRange(
                byName(json.object("bounds")),
                byName(json.object("usual")),
                json.flag("colour"),
                json.amount("size_tolerance"));
    }

    public Bounds boundsOf(String measure) {
        return bounds.getOrDefault(measure, Bounds.ANY);
    }

    public Bounds usualOf(String measure) {
        return usual.getOrDefault(measure, Bounds.ANY);
    }

    private static Map<String, Bounds> byName(JsonFields json) throws IOException {
        Map<String, Bounds> byName = new HashMap<>();
        for (String name : json.keys()) {
            byName.put(name, Bounds.of(json.object(name)));
        }
        return Map.copyOf(byName);
    }
}
