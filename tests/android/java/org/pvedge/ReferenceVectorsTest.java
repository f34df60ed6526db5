package org.pvedge;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.pvedge.testing.Inputs.named;
import static org.pvedge.testing.Inputs.objects;

import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.Picture;
import org.pvedge.judging.TabletScorer;
import org.pvedge.locating.Crops;
import org.pvedge.locating.Detection;
import org.pvedge.locating.Locator;
import org.pvedge.locating.Measures;
import org.pvedge.model.Geometry;
import org.pvedge.model.Model;
import org.pvedge.testing.Inputs;
import org.robolectric.RobolectricTestRunner;

/** The library against what Python made of the same files. */
@RunWith(RobolectricTestRunner.class)
public class ReferenceVectorsTest {
    private static final double SCORE_TOLERANCE = 0.01;
    private static final double TOLERANCE_MM = 0.05;
    private static final double MEASURE_SHARE = 0.005;
    /** Scores may differ in their last decimal. */
    private static final String FIGURES = "\\d\\.\\d+";

    private int tabletsCompared;
    private double worstScoreDifference;

    @Test
    public void photosGetPythonsVerdictsCausesAndScores() throws Exception {
        Set<Verdict> verdicts = EnumSet.noneOf(Verdict.class);
        Set<Cause> unseen = EnumSet.allOf(Cause.class);
        for (JSONObject run : objects(Inputs.vectors(), "runs")) {
            for (Result result : inspect(run)) {
                verdicts.add(result.verdict());
                unseen.remove(result.cause());
                result.tablets().forEach(tablet -> unseen.remove(tablet.cause()));
            }
        }
        System.out.printf("%n%d tablets, scores within %.2g%n", tabletsCompared, worstScoreDifference);
        assertEquals(EnumSet.allOf(Verdict.class), verdicts);
        assertEquals(Set.of(), unseen);
    }

    @Test
    public void aFixedRigGivesPythonsVerdictsCausesAndMillimetres() throws Exception {
        Set<Cause> unseen = EnumSet.of(Cause.SIZE, Cause.UNEXPLAINED_OBJECT, Cause.CUT, Cause.LIGHT, Cause.SCALE);
        int measuredAndNormal = 0;
        for (JSONObject run : objects(Inputs.vectors(), "rigs")) {
            for (Result result : inspect(run)) {
                unseen.remove(result.cause());
                if (result.verdict() == Verdict.NORMAL
                        && result.tablets().get(0).lengthMm().isPresent()) {
                    measuredAndNormal++;
                }
            }
        }
        assertEquals(Set.of(), unseen);
        assertTrue(measuredAndNormal > 0);
    }

    /** Skia and Little CMS round differently, by a level here and there, and a taught model's score feels that. */
    @Test
    public void displayP3PhotosGetPythonsTabletsAndNearlyItsScores() throws Exception {
        JSONObject python = new JSONObject(
                Files.readString(Inputs.file("wide-colour/results.json").toPath()));
        List<Double> differences = new ArrayList<>();
        try (Inspector inspector = new Inspector(Model.load(new File(python.getString("model"))))) {
            for (JSONObject expected : objects(python, "results")) {
                Result result = inspector.inspect(new File(expected.getString("source")), Inputs.decoder());
                List<JSONObject> tablets = objects(expected, "tablets");
                assertEquals(
                        expected.getString("verdict"), result.verdict().name().toLowerCase(Locale.ROOT));
                assertEquals(tablets.size(), result.tablets().size());
                for (int i = 0; i < tablets.size(); i++) {
                    differences.add(Math.abs(tablets.get(i).getDouble("score")
                            - result.tablets().get(i).score()));
                }
            }
        }
        System.out.printf(
                "%nDisplay P3: %d tablets, scores within %.2g%n", differences.size(), Collections.max(differences));
        assertTrue(Collections.max(differences) < 0.05);
    }

    @Test
    public void aScoreNextToAThresholdFallsOnPythonsSide() throws Exception {
        Set<Verdict> seen = EnumSet.noneOf(Verdict.class);
        for (JSONObject run : objects(Inputs.vectors(), "thresholds")) {
            inspect(run).get(0).tablets().forEach(tablet -> seen.add(tablet.verdict()));
        }
        assertTrue(seen.containsAll(Set.of(Verdict.DEFECTIVE, Verdict.REVIEW, Verdict.NORMAL)));
    }

    @Test
    public void locatedTabletsGivePythonsCropsAndMeasures() throws Exception {
        for (JSONObject run : objects(Inputs.vectors(), "runs").subList(0, 2)) {
            Model model = Model.load(named(run, "model"));
            try (Locator locator = new Locator(model);
                    TabletScorer scorer = new TabletScorer(model, true)) {
                for (JSONObject expected : objects(run, "cases")) {
                    List<JSONObject> tablets = objects(expected, "tablets");
                    if (tablets.isEmpty()) {
                        continue;
                    }
                    Photo photo = Inputs.photo(named(expected, "photo"));
                    List<Detection> detections = locator.detect(photo);
                    assertEquals(tablets.size(), detections.size());
                    for (int i = 0; i < detections.size(); i++) {
                        Picture crop =
                                Crops.crop(photo, detections.get(i), model.manifest().geometry());
                        assertSameCrop(named(tablets.get(i), "crop"), crop);
                        assertMeasures(
                                tablets.get(i),
                                scorer.score(photo, detections.get(i), 1).measures());
                    }
                }
            }
        }
    }

    @Test
    public void everyFramingGivesPythonsCrop() throws Exception {
        JSONObject framings = Inputs.vectors().getJSONObject("framings");
        Photo photo = Inputs.photo(named(framings, "photo"));
        for (JSONObject expected : objects(framings, "cases")) {
            JSONObject json = expected.getJSONObject("geometry");
            Geometry geometry = new Geometry(
                    json.getInt("width"),
                    json.getInt("height"),
                    Geometry.Framing.valueOf(json.getString("framing").toUpperCase(Locale.ROOT)),
                    json.getDouble("margin"),
                    json.getDouble("squareness"),
                    json.getDouble("rim"));
            Detection tablet = Inputs.detection(expected.getJSONObject("tablet"));
            assertSameCrop(named(expected, "crop"), Crops.crop(photo, tablet, geometry));
        }
    }

    @Test
    public void aBadPhotoIsARetakeAndAClosedInspectorRefusesWork() throws Exception {
        Inspector inspector = new Inspector(Model.load(Inputs.file("models/readable/with-weights")));
        for (String name : List.of("photos/damaged/cut.jpeg", "absent.jpg", "photos")) {
            Result result = inspector.inspect(Inputs.file(name), Inputs.decoder());
            assertEquals(Verdict.RETAKE, result.verdict());
            assertEquals(Cause.UNREADABLE, result.cause());
        }
        inspector.close();
        inspector.close();
        assertThrows(
                IllegalStateException.class, () -> inspector.inspect(Inputs.file("scenes/good.jpg"), Inputs.decoder()));
    }

    private List<Result> inspect(JSONObject run) throws Exception {
        List<Result> results = new ArrayList<>();
        try (Inspector inspector = new Inspector(Model.load(named(run, "model")))) {
            for (JSONObject expected : objects(run, "cases")) {
                String name = run.getString("model") + " on " + expected.getString("photo");
                Result result = inspector.inspect(named(expected, "photo"), Inputs.decoder());
                assertDecision(name, expected, result.decision());
                List<JSONObject> tablets = objects(expected, "tablets");
                assertEquals(name, tablets.size(), result.tablets().size());
                for (int i = 0; i < tablets.size(); i++) {
                    assertTablet(
                            name + " #" + (i + 1),
                            tablets.get(i),
                            result.tablets().get(i));
                }
                results.add(result);
            }
        }
        return results;
    }

    private void assertTablet(String name, JSONObject expected, Tablet actual) throws Exception {
        assertDecision(name, expected, actual.decision());
        assertEquals(name, expected.getDouble("score"), actual.score(), SCORE_TOLERANCE);
        assertEquals(
                name,
                expected.optDouble("anomaly_score", -1),
                actual.anomalyScore().orElse(-1),
                SCORE_TOLERANCE);
        assertEquals(name, expected.optDouble("length_mm", -1), actual.lengthMm().orElse(-1), TOLERANCE_MM);
        assertEquals(name, expected.optDouble("width_mm", -1), actual.widthMm().orElse(-1), TOLERANCE_MM);
        Box box = Inputs.box(expected.getJSONArray("box"));
        List<Integer> offsets = List.of(
                box.x0() - actual.box().x0(), box.y0() - actual.box().y0(),
                box.x1() - actual.box().x1(), box.y1() - actual.box().y1());
        assertTrue(name + offsets, Collections.min(offsets) >= -1 && Collections.max(offsets) <= 1);
        assertHeat(name, expected.getJSONArray("heat"), actual.heat());
        assertEquals(
                name, expected.has("probabilities"), !actual.probabilities().isEmpty());
        for (String label : actual.probabilities().keySet()) {
            double probability = expected.getJSONObject("probabilities").getDouble(label);
            assertEquals(name, probability, actual.probabilities().get(label), SCORE_TOLERANCE);
        }
        tabletsCompared++;
        worstScoreDifference = Math.max(worstScoreDifference, Math.abs(expected.getDouble("score") - actual.score()));
    }

    private static void assertHeat(String name, JSONArray expected, Heat actual) throws Exception {
        int columns = expected.getJSONArray(0).length();
        assertEquals(List.of(expected.length(), columns), List.of(actual.rows(), actual.columns()));
        double total = 0;
        for (int i = 0; i < actual.values().length; i++) {
            total += Math.abs(expected.getJSONArray(i / columns).getDouble(i % columns) - actual.values()[i]);
        }
        assertEquals(name, 0, total / actual.values().length, SCORE_TOLERANCE);
    }

    private static void assertMeasures(JSONObject tablet, Measures actual) throws Exception {
        Measures expected = Inputs.measures(tablet.getJSONObject("measures"));
        assertEquals(expected.byName().keySet(), actual.byName().keySet());
        expected.byName().forEach((name, value) -> assertEquals(name, value, actual.get(name), MEASURE_SHARE * value));
    }

    private static void assertDecision(String name, JSONObject json, Decision actual) throws Exception {
        assertEquals(name, withoutFigures(Inputs.decision(json)), withoutFigures(actual));
    }

    private static Decision withoutFigures(Decision decision) {
        return new Decision(
                decision.verdict(), decision.cause(), decision.reason().replaceAll(FIGURES, ""));
    }

    /** A corner of the outline that lies on a pixel's edge may move a few pixels in or out of the mask. */
    private static void assertSameCrop(File expected, Picture actual) throws Exception {
        int[] differences = Inputs.differences(expected, actual);
        long apart = Arrays.stream(differences).filter(levels -> levels > 2).count();
        assertTrue(expected + ": " + apart + " levels differ", apart <= differences.length / 1000);
    }
}
