package org.pvedge.model;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.List;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.pvedge.Inspector;
import org.pvedge.errors.ModelException;
import org.pvedge.runtime.Graph;
import org.pvedge.runtime.Provider;
import org.pvedge.runtime.Scorer;
import org.pvedge.testing.Inputs;
import org.robolectric.RobolectricTestRunner;

@RunWith(RobolectricTestRunner.class)
public class ModelTest {
    @Test
    public void everyModelFileThatPythonRefusesIsRefused() {
        for (File file : Inputs.files("models/damaged")) {
            String message = assertThrows(file.getName(), ModelException.class, () -> Model.load(file))
                    .getMessage();
            assertTrue(message, message.contains(file.getName().equals("newer") ? "newer pvedge" : "damaged"));
        }
    }

    @Test
    public void aModelOfFormat1IsRefusedWithTheCure() {
        for (File file : Inputs.files("format-1")) {
            String message = assertThrows(file.getName(), ModelException.class, () -> Model.load(file))
                    .getMessage();
            assertTrue(message, message.contains("export it again with pvedge"));
        }
    }

    @Test
    public void weightsCompressionAndUnknownFieldsChangeNothing() throws Exception {
        for (File file : Inputs.files("models/readable")) {
            assertEquals(new Thresholds(0.4, 0.3), Model.load(file).manifest().thresholds());
        }
    }

    @Test
    public void theOverlapLimitIsReadOrElseIsPythonsDefault() throws Exception {
        Model strict = Model.load(Inputs.file("models/readable/strict-overlap"));
        Model silent = Model.load(Inputs.file("models/readable/no-overlap-limit"));
        assertEquals(0.25, strict.manifest().limits().maxOverlap(), 0);
        assertEquals(0.5, silent.manifest().limits().maxOverlap(), 0);
    }

    @Test
    public void aDeviceThatDisagreesWithTheStoredScoresGetsNoInspector() throws Exception {
        for (String name : List.of("disagrees", "detector-disagrees")) {
            Model model = Model.load(Inputs.file("models/" + name + ".pvedge"));
            assertTrue(assertThrows(name, ModelException.class, () -> new Inspector(model))
                    .getMessage()
                    .contains("model's self-test"));
        }
    }

    @Test
    public void aDeviceThatLosesTabletsGetsNoInspector() throws Exception {
        Model model = Model.load(Inputs.file("models/blind.pvedge"));
        String message =
                assertThrows(ModelException.class, () -> new Inspector(model)).getMessage();
        assertTrue(message, message.contains("locator's self-test"));
    }

    @Test
    public void aDriftWithinToleranceFailsIfItCrossesAThreshold() throws Exception {
        Model model = Model.load(Inputs.file("models/readable/with-weights"));
        Model.StoredCrop real = model.selfTest().get(0);
        List<Model.StoredCrop> drifted = List.of(new Model.StoredCrop(real.crop(), real.score() + 0.0008));
        Scorer.open(with(model, new Thresholds(1, 1), drifted), Provider.CPU).close();
        Model crossed = with(model, new Thresholds(1, real.score() + 0.0004), drifted);
        String message = assertThrows(ModelException.class, () -> Scorer.open(crossed, Provider.CPU))
                .getMessage();
        assertTrue(message, message.contains("changes its verdict"));
    }

    @Test
    public void aGraphGetsNoWeightsFromAnotherFile() throws Exception {
        byte[] onnx = Files.readAllBytes(Inputs.file("models/external.onnx").toPath());
        ByteBuffer graph = ByteBuffer.allocateDirect(onnx.length).put(onnx).flip();
        assertThrows(ModelException.class, () -> new Graph(graph, options -> {}));
    }

    private static Model with(Model model, Thresholds thresholds, List<Model.StoredCrop> selfTest) {
        Manifest old = model.manifest();
        Manifest manifest =
                new Manifest(old.kind(), old.labels(), old.geometry(), thresholds, old.limits(), old.precision());
        return new Model(
                manifest,
                model.graph(),
                model.segmenter(),
                model.outliner(),
                model.selector(),
                model.surface(),
                selfTest,
                null,
                null,
                null);
    }
}
