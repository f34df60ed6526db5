package org.pvedge.judging;

import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pvedge.errors.ModelException;
import org.pvedge.locating.Measures;
import org.pvedge.locating.Meter;
import org.pvedge.locating.Neighbours;
import org.pvedge.model.Baseline;
import org.pvedge.model.Bounds;
import org.pvedge.model.Manifest;
import org.pvedge.model.Model;
import org.pvedge.model.OperatingRange;

/**
 * An operating range for a model of format 1, which stores none. As in
 * {@code pvedge/results/judging/baseline_range.py}.
 */
public final class BaselineRange {
    // In natural logarithms. Nothing is known of what such a model withstands, so they are tight.
    private static final double DEVIATIONS = 3.5;
    private static final Map<String, Double> LEAST_HALF_WIDTH =
            Map.of("length_px", 0.3, "brightness", 0.12, "sharpness", 0.7);
    private static final Map<String, Double> CROP_HALF_WIDTH =
            Map.of("red", 0.01, "blue", 0.01, "focus_x", 0.1, "focus_y", 0.1, "grain", 0.2);
    private static final double MOST_VARIETY = 0.12;

    private BaselineRange() {}

    /** The stored range; else one from the baseline. Null for the paper's protocol and imported models. */
    public static OperatingRange operatingRangeOf(Model model) throws ModelException {
        Manifest manifest = model.manifest();
        Baseline baseline = manifest.baseline();
        if (manifest.operatingRange() != null || baseline == null || manifest.paper()) {
            return manifest.operatingRange();
        }
        Map<String, Bounds> bounds = new HashMap<>();
        Map.of("length_px", baseline.lengthPx(), "brightness", baseline.brightness(), "sharpness", baseline.sharpness())
                .forEach((name, spread) -> bounds.put(name, around(spread, LEAST_HALF_WIDTH.get(name))));
        List<Measures> crops = measureStoredCrops(model);
        // The baseline has no colour, and its sharpness misses a slight blur. The few stored crops have both, and
        // vouch for others only if the photos were of one product in one set-up.
        double variety =
                Math.max(baseline.brightness().deviation(), baseline.lengthPx().deviation());
        // A taught model's crops are all of one face, and are blacked out along an edge that no blur softens.
        if (manifest.kind() == Manifest.Kind.TRAINED && variety <= MOST_VARIETY) {
            CROP_HALF_WIDTH.forEach((name, halfWidth) -> bounds.put(name, spanning(crops, name, halfWidth + variety)));
        }
        for (String name : List.of("length_px", "sharpness", "focus_x", "focus_y")) {
            bounds.computeIfPresent(name, (key, both) -> Bounds.from(both.low()));
        }
        boolean colour = crops.stream().noneMatch(Measures::isMono);
        return new OperatingRange(Map.copyOf(bounds), Map.of(), colour, Neighbours.LEAST_SIZE_TOLERANCE);
    }

    private static List<Measures> measureStoredCrops(Model model) throws ModelException {
        List<Measures> crops = new ArrayList<>();
        try (Meter meter = new Meter(null)) {
            for (Model.StoredCrop stored : model.selfTest()) {
                crops.add(meter.measurePixels(stored.crop()));
            }
        }
        return crops;
    }

    private static Bounds spanning(List<Measures> crops, String name, double halfWidth) {
        DoubleSummaryStatistics values =
                crops.stream().mapToDouble(crop -> crop.get(name)).summaryStatistics();
        return new Bounds(values.getMin() / Math.exp(halfWidth), values.getMax() * Math.exp(halfWidth));
    }

    private static Bounds around(Baseline.Spread spread, double least) {
        double halfWidth = Math.max(least, DEVIATIONS * spread.deviation() * (1 + 4.0 / spread.count()));
        return new Bounds(Math.exp(spread.mean() - halfWidth), Math.exp(spread.mean() + halfWidth));
    }
}
