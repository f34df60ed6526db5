package org.pvedge.judging;

import java.util.Optional;
import org.pvedge.Heat;
import org.pvedge.errors.ModelException;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.Picture;
import org.pvedge.locating.Crops;
import org.pvedge.locating.Detection;
import org.pvedge.locating.Measures;
import org.pvedge.locating.Meter;
import org.pvedge.model.Geometry;
import org.pvedge.model.Manifest;
import org.pvedge.model.Model;
import org.pvedge.runtime.Provider;
import org.pvedge.runtime.Scorer;
import org.pvedge.runtime.Tensor;

/**
 * Runs a model's graph, its detector and its meter on located tablets, as {@code pvedge/results/judging/predictor.py}
 * does.
 */
public final class TabletScorer implements AutoCloseable {
    private final Manifest manifest;
    private final Scorer scorer;
    private Scorer detector;
    private Meter meter;

    /** Opens the graphs, if this device passes their self-tests. */
    public TabletScorer(Model model, boolean measuring) throws ModelException {
        manifest = model.manifest();
        scorer = Scorer.open(model, Provider.CPU);
        try {
            Optional<Model> goodOnly = model.detectorModel();
            detector = goodOnly.isPresent() ? Scorer.open(goodOnly.get(), Provider.CPU) : null;
            meter = measuring ? new Meter(model.measures()) : null;
        } catch (ModelException | RuntimeException error) {
            close();
            throw error;
        }
    }

    /** The picture is measured on the good-only crop, which every model frames alike. {@code light} is the photo's. */
    public Scored score(Photo photo, Detection tablet, double light) throws ModelException {
        Geometry geometry =
                detector == null ? manifest.geometry() : manifest.detector().geometry();
        Picture pixels = Crops.sample(photo, tablet, geometry);
        Measures measures = meter == null ? Measures.NONE : meter.measure(photo, tablet, pixels, light);
        Picture crop = Crops.masked(pixels, tablet, geometry);
        Scored.Anomaly anomaly = null;
        if (detector != null) {
            Scorer.Answer answer = detector.run(crop);
            anomaly = new Scored.Anomaly(answer.score(), heat(answer, tablet, geometry));
            crop = Crops.crop(photo, tablet, manifest.geometry());
        }
        Scorer.Answer answer = scorer.run(crop);
        Heat heat = heat(answer, tablet, manifest.geometry());
        return new Scored(tablet, measures, answer.score(), heat, answer.probabilities(), anomaly);
    }

    @Override
    public void close() {
        scorer.close();
        if (detector != null) {
            detector.close();
        }
        if (meter != null) {
            meter.close();
        }
    }

    private static Heat heat(Scorer.Answer answer, Detection tablet, Geometry geometry) {
        Tensor grid = answer.heat();
        return new Heat(Crops.window(tablet, geometry), grid.size(2), grid.size(1), grid.floats());
    }
}
