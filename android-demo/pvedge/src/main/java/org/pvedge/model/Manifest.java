package org.pvedge.model;

import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The part of {@code manifest.json} that a device needs.
 *
 * @param labels the names of a classifier's probabilities, "normal" first; empty for a taught model
 * @param paper whether it was trained by the paper's protocol, which has no operating range
 * @param baseline null for an imported checkpoint, which comes without photos
 * @param operatingRange null if none is stored
 * @param detector null unless it is a classifier with a good-only detector
 * @param rig null unless it was made on a fixed rig
 */
public record Manifest(
        Kind kind,
        List<String> labels,
        Geometry geometry,
        Thresholds thresholds,
        Limits limits,
        Precision precision,
        boolean paper,
        Baseline baseline,
        OperatingRange operatingRange,
        Detector detector,
        Rig rig) {

    static final Set<String> KEYS = Set.of(
            "kind",
            "labels",
            "geometry",
            "thresholds",
            "limits",
            "precision",
            "training",
            "baseline",
            "operating_range",
            "detector",
            "rig");

    private static final int SMALLEST_SIDE_PX = 16;
    private static final int LARGEST_SIDE_PX = 2048;
    private static final double WIDEST_MARGIN = 50;
    private static final double DEFAULT_MAX_OVERLAP = 0.5;

    public enum Kind {
        TRAINED,
        TAUGHT
    }

    /** That of a model which decides by its scores alone. */
    public Manifest(
            Kind kind,
            List<String> labels,
            Geometry geometry,
            Thresholds thresholds,
            Limits limits,
            Precision precision) {
        this(kind, labels, geometry, thresholds, limits, precision, false, null, null, null, null);
    }

    static Manifest of(JsonFields json) throws IOException {
        return new Manifest(
                json.choice("kind", Kind.class),
                labels(json.list("labels", String.class)),
                geometry(json.object("geometry")),
                thresholds(json.object("thresholds")),
                limits(json.object("limits")),
                json.choice("precision", Precision.class),
                json.has("training") && isPaper(json.object("training").object("settings")),
                json.has("baseline") ? Baseline.of(json.object("baseline")) : null,
                json.has("operating_range") ? OperatingRange.of(json.object("operating_range")) : null,
                json.has("detector") ? detector(json.object("detector")) : null,
                json.has("rig") ? Rig.of(json.object("rig")) : null);
    }

    private static boolean isPaper(JsonFields settings) throws IOException {
        return settings.keys().contains("paper") && settings.flag("paper");
    }

    private static Detector detector(JsonFields json) throws IOException {
        return new Detector(geometry(json.object("geometry")), json.number("threshold", 0, 1));
    }

    private static List<String> labels(List<String> labels) throws IOException {
        if (!labels.isEmpty() && !labels.get(0).equals("normal") || new HashSet<>(labels).size() < labels.size()) {
            throw new IOException("labels must differ from each other, and start with normal");
        }
        return labels;
    }

    private static Geometry geometry(JsonFields json) throws IOException {
        return new Geometry(
                json.integer("width", SMALLEST_SIDE_PX, LARGEST_SIDE_PX),
                json.integer("height", SMALLEST_SIDE_PX, LARGEST_SIDE_PX),
                json.choice("framing", Geometry.Framing.class),
                json.number("margin", 0, WIDEST_MARGIN),
                json.number("squareness", 0, 1),
                json.number("rim", 0, 1));
    }

    private static Thresholds thresholds(JsonFields json) throws IOException {
        double defective = json.number("defective", 0, 1);
        return new Thresholds(defective, json.number("review", 0, defective));
    }

    private static Limits limits(JsonFields json) throws IOException {
        return new Limits(
                json.number("min_confidence", 0, 1),
                json.amount("min_length_px"),
                json.amount("min_sharpness"),
                json.amount("max_blur_px"),
                json.number("min_brightness", 0, 1),
                json.number("max_blown_out", 0, 1),
                json.number("max_fragment", 0, 1),
                json.keys().contains("max_overlap") ? json.number("max_overlap", 0, 1) : DEFAULT_MAX_OVERLAP);
    }
}
