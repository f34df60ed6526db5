package org.pvedge.locating;

import ai.onnxruntime.OrtSession.SessionOptions.OptLevel;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.pvedge.Cause;
import org.pvedge.errors.ModelException;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.Picture;
import org.pvedge.imaging.Window;
import org.pvedge.model.Model;
import org.pvedge.runtime.Graph;
import org.pvedge.runtime.Tensor;

/**
 * A two-stage detector: the finder makes proposals, and the outliner segments a patch around each. The planner graph
 * holds the control flow and NMS, so this class only supplies the pictures that it asks for. The planner's output
 * names are part of the model format: {@code glances} are the patches' windows, and {@code finds} the detections.
 */
public final class Locator implements AutoCloseable {
    private static final int MAX_STEPS = 64;
    private static final int BATCH = 32;

    private final List<Graph> opened = new ArrayList<>();
    private final Graph planner;
    private final Graph finder;
    private final Graph outliner;
    private final int patchPx;

    /** Opens the graphs, if this device passes their self-test. */
    public Locator(Model model) throws ModelException {
        // The graphs are too small to gain from a second thread, and the planner loads faster as it is.
        Graph.Setup oneThread = options -> options.setIntraOpNumThreads(1);
        try {
            planner = kept(new Graph(model.planner(), options -> {
                oneThread.configure(options);
                options.setOptimizationLevel(OptLevel.NO_OPT);
            }));
            finder = kept(new Graph(model.finder(), oneThread));
            outliner = kept(new Graph(model.outliner(), oneThread));
            patchPx = outliner.inputSize("patches", 1);
            LocatorSelfTest.check(this);
        } catch (ModelException | RuntimeException error) {
            close();
            throw error;
        }
    }

    /** Every tablet and fragment in reading order, including low-confidence detections. */
    public List<Detection> find(Photo photo) throws PhotoException, ModelException {
        Box frame = photo.frame();
        Tensor task = Tensor.of(frame.width(), frame.height(), 0, 0, frame.width(), frame.height(), 0);
        Tensor state = Tensor.of();
        Tensor answer = Tensor.of();
        for (int step = 0; step < MAX_STEPS; step++) {
            Map<String, Tensor> plan = planner.run(Map.of("task", task, "state", state, "answer", answer));
            state = plan.get("next_state");
            String refusal = plan.get("refusal").text();
            if (!refusal.isEmpty()) {
                throw new PhotoException(refusal, refusal.contains("not finite") ? Cause.FAULT : Cause.COUNT);
            } else if (plan.get("overview").size(0) > 0) {
                answer = Tensor.of(propose(photo, plan.get("overview").row(0)));
            } else if (plan.get("glances").size(0) > 0) {
                answer = Tensor.of(outline(photo, plan.get("glances")));
            } else {
                return detections(plan.get("finds"));
            }
        }
        throw new ModelException("the locator does not come to an end: make the model again");
    }

    @Override
    public void close() {
        opened.forEach(Graph::close);
    }

    private Graph kept(Graph graph) {
        opened.add(graph);
        return graph;
    }

    private float[] propose(Photo photo, float[] request) throws ModelException {
        Box box = new Box((int) request[0], (int) request[1], (int) request[2], (int) request[3]);
        Picture overview = photo.overview(box, (int) request[4], (int) request[5]);
        return answer(finder, "overview", List.of(overview));
    }

    private float[] outline(Photo photo, Tensor windows) throws ModelException {
        List<float[]> answers = new ArrayList<>();
        for (int start = 0; start < windows.size(0); start += BATCH) {
            List<Picture> patches = new ArrayList<>();
            for (int index = start; index < Math.min(start + BATCH, windows.size(0)); index++) {
                float[] row = windows.row(index);
                patches.add(photo.sampleFast(new Window(row[0], row[1], row[2], row[3], 0), patchPx, patchPx));
            }
            answers.add(answer(outliner, "patches", patches));
        }
        FloatBuffer joined = FloatBuffer.allocate(
                answers.stream().mapToInt(part -> part.length).sum());
        answers.forEach(joined::put);
        return joined.array();
    }

    private static float[] answer(Graph graph, String input, List<Picture> pictures) throws ModelException {
        return graph.run(Map.of(input, Tensor.of(pictures))).get("answer").floats();
    }

    private static List<Detection> detections(Tensor rows) {
        List<Detection> detections = new ArrayList<>();
        for (int index = 0; index < rows.size(0); index++) {
            detections.add(Detection.of(rows.row(index)));
        }
        return detections;
    }
}
