package org.pvedge.model;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.pvedge.errors.ModelException;
import org.pvedge.imaging.Picture;

/**
 * The contents of a {@code .pvedge} file. The buffers hold ONNX graphs.
 *
 * @param measures the graph whose outputs the manifest's operating range bounds; null if it has none
 * @param detector null unless the manifest has one
 * @param rigGraphs null unless the manifest has a rig
 */
public record Model(
        Manifest manifest,
        ByteBuffer graph,
        ByteBuffer segmenter,
        ByteBuffer outliner,
        ByteBuffer selector,
        ByteBuffer surface,
        List<StoredCrop> selfTest,
        ByteBuffer measures,
        DetectorGraph detector,
        RigGraphs rigGraphs) {

    /** A crop, and the score that it had where the model was made. */
    public record StoredCrop(Picture crop, double score) {}

    /** The graph of a classifier's good-only detector. It has a taught model's signature, and stays FP32. */
    public record DetectorGraph(ByteBuffer graph, List<StoredCrop> selfTest) {}

    /** The graphs that subtract a rig's background, and find what no detection explains. */
    public record RigGraphs(ByteBuffer rig, ByteBuffer residue) {}

    /** Reads a model file and checks every byte of it. */
    public static Model load(File file) throws ModelException {
        return ModelReader.read(file);
    }

    /** The detector as a taught model of its own, to be self-tested and run like one. */
    public Optional<Model> detectorModel() {
        return Optional.ofNullable(manifest.detector()).map(settings -> {
            Manifest taught = new Manifest(
                    Manifest.Kind.TAUGHT,
                    List.of(),
                    settings.geometry(),
                    new Thresholds(1, settings.threshold()),
                    manifest.limits(),
                    Precision.FP32);
            return new Model(
                    taught, detector.graph, segmenter, outliner, selector, surface, detector.selfTest, null, null, null);
        });
    }
}
