package org.pvedge.model;

import java.io.File;
import java.io.IOException;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.pvedge.errors.ModelException;
import org.pvedge.imaging.Picture;

/** Reads a model file with the checks of {@code pvedge/model/archive.py}. */
final class ModelReader {
    private static final int FORMAT_VERSION = 2;
    private static final long MAX_MANIFEST_BYTES = 512L << 20;
    private static final String MANIFEST = "manifest.json";
    private static final String SEAL = "manifest.sha256";
    private static final String CROPS = "self-test.rgb";
    private static final String GRAPH = "graph.onnx";
    private static final String SEGMENTER = "locator/segmenter";
    private static final String OUTLINER = "locator/outliner";
    private static final String SELECTOR = "locator/selector";
    private static final String SURFACE = "locator/surface";
    private static final String RIG = "locator/rig";
    private static final String RESIDUE = "locator/residue";
    private static final String WEIGHTS = "weights.safetensors";
    private static final String MEASURES = "measures.onnx";
    private static final String DETECTOR_GRAPH = "detector/graph.onnx";
    private static final String DETECTOR_CROPS = "detector/self-test.rgb";
    private static final Set<String> MEMBERS = Set.of(GRAPH, CROPS, WEIGHTS, MEASURES, DETECTOR_GRAPH, DETECTOR_CROPS);
    private static final Pattern LOCATOR_GRAPH = Pattern.compile("locator/[a-z]+");
    private static final Set<String> ARCHIVE_KEYS =
            Set.of("format_version", "members", "self_test_scores", "detector_self_test_scores");

    private ModelReader() {}

    static Model read(File file) throws ModelException {
        try (Archive archive = new Archive(file)) {
            archive.checkUnpackedSize();
            JsonFields json = sealedManifest(archive);
            Manifest manifest = Manifest.of(json);
            checkMembers(archive, json.object("members"));
            return new Model(
                    manifest,
                    archive.map(GRAPH),
                    archive.map(SEGMENTER),
                    archive.map(OUTLINER),
                    archive.map(SELECTOR),
                    archive.map(SURFACE),
                    selfTest(archive, CROPS, json.list("self_test_scores", Double.class), manifest.geometry()),
                    measures(archive, manifest),
                    manifest.detector() == null ? null : detector(archive, json, manifest.detector()),
                    manifest.rig() == null ? null : new Model.RigGraphs(archive.map(RIG), archive.map(RESIDUE)));
        } catch (IOException | IllegalArgumentException error) { // ZipFile throws the latter for a broken name.
            throw new ModelException(
                    "the file is damaged, edited or not a pvedge model (" + error.getMessage()
                            + "): copy or make it again",
                    error);
        }
    }

    private static JsonFields sealedManifest(Archive archive) throws IOException, ModelException {
        if (archive.sizeBytes(MANIFEST) > MAX_MANIFEST_BYTES) {
            throw new IOException(MANIFEST + " is over " + (MAX_MANIFEST_BYTES >> 20) + " MiB");
        }
        ByteBuffer seal = StandardCharsets.US_ASCII.encode(archive.sha256(MANIFEST));
        JsonFields json;
        try (Reader text = archive.text(MANIFEST)) {
            json = JsonFields.read(text, key -> ARCHIVE_KEYS.contains(key) || Manifest.KEYS.contains(key));
        }
        int version = json.integer("format_version", 1, Integer.MAX_VALUE);
        if (version > FORMAT_VERSION) {
            throw new ModelException("the model has format version " + version + ", and this app reads up to "
                    + FORMAT_VERSION + ": export the app again with a newer pvedge");
        }
        if (version == 1) {
            throw new ModelException("the model has format version 1, whose locator this app cannot run: "
                    + "export it again with pvedge (pvedge export MODEL --to android)");
        }
        if (!archive.map(SEAL).equals(seal)) {
            throw changed(MANIFEST);
        }
        return json;
    }

    private static void checkMembers(Archive archive, JsonFields hashes) throws IOException {
        List<String> listed = new ArrayList<>(hashes.keys());
        Collections.addAll(listed, MANIFEST, SEAL);
        Collections.sort(listed);
        if (!listed.equals(archive.sortedNames())) {
            throw new IOException("its members are not those that the manifest lists");
        }
        for (String name : hashes.keys()) {
            if (!MEMBERS.contains(name) && !LOCATOR_GRAPH.matcher(name).matches()) {
                throw new IOException(name + " does not belong in it");
            }
            if (!archive.sha256(name).equals(hashes.text(name))) {
                throw changed(name);
            }
        }
    }

    private static ByteBuffer measures(Archive archive, Manifest manifest) throws IOException {
        if (archive.sortedNames().contains(MEASURES) && archive.sizeBytes(MEASURES) > 0) {
            return archive.map(MEASURES);
        }
        if (manifest.operatingRange() != null) {
            throw new IOException("its operating range lacks the graph that measures it");
        }
        return null;
    }

    private static Model.DetectorGraph detector(Archive archive, JsonFields json, Detector detector)
            throws IOException {
        List<Double> scores = json.list("detector_self_test_scores", Double.class);
        return new Model.DetectorGraph(
                archive.map(DETECTOR_GRAPH), selfTest(archive, DETECTOR_CROPS, scores, detector.geometry()));
    }

    private static List<Model.StoredCrop> selfTest(Archive archive, String name, List<Double> scores, Geometry geometry)
            throws IOException {
        ByteBuffer bytes = archive.map(name);
        long cropBytes = (long) geometry.width() * geometry.height() * Picture.CHANNELS;
        if (scores.isEmpty() || bytes.remaining() != scores.size() * cropBytes) {
            throw new IOException(name + " does not hold a crop for each score");
        }
        List<Model.StoredCrop> crops = new ArrayList<>();
        for (double score : scores) {
            Picture crop = new Picture(geometry.width(), geometry.height());
            bytes.get(crop.rgb());
            crops.add(new Model.StoredCrop(crop, score));
        }
        return List.copyOf(crops);
    }

    private static IOException changed(String name) {
        return new IOException(name + " has changed since it was written");
    }
}
