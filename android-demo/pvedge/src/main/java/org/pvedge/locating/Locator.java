package org.pvedge.locating;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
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
 * Instance segmentation in four ONNX graphs, as in {@code pvedge/locating/locator.py}. The segmenter proposes every
 * object on a downscaled overview, the outliner traces each on a patch of the photo, and the selector applies NMS.
 * The surface check then reports what stands out and is in no outline. This class only supplies the pictures.
 */
public final class Locator implements AutoCloseable {
    static final Tensor NO_PROPOSALS = Tensor.noRows(4);

    private static final int MAX_OBJECTS = 2000;
    private static final float GROUP_LOGIT = -100; // Marks a group or a part of other proposals.
    private static final int OVERVIEW_PIXELS = 384 * 256;
    private static final int CLOSE_UP_PIXELS = 2048 * 1536;
    private static final double LEAST_GAIN = 1.25; // Of pixels, for another overview to be worth its cost.
    private static final double MAX_SIDE_PX = 2048;
    private static final int MULTIPLE_PX = 32; // The segmenter would resize an overview of other sides.
    private static final List<Integer> PATCH_SIDES_PX = List.of(64, 128, 256);
    private static final int BATCH = 16;

    // The columns of a proposal that give its square window, and its logit.
    private static final int CX = 0;
    private static final int CY = 1;
    private static final int SIDE = 2;
    private static final int LOGIT = 3;

    private final List<Graph> opened = new ArrayList<>();
    private final Graph segmenter;
    private final Graph outliner;
    private final Graph selector;
    private final Graph surface;
    private final RigLocator rig;

    record Size(int width, int height) {
        double pixels() {
            return (double) width * height;
        }
    }

    /** The proposals, and the finest overview of the whole area. */
    record Proposed(Tensor proposals, Tensor overview) {}

    /** Opens the graphs, if this device passes their self-test. */
    public Locator(Model model) throws ModelException {
        try {
            segmenter = open(model.segmenter());
            outliner = open(model.outliner());
            selector = open(model.selector());
            surface = open(model.surface());
            rig = model.manifest().rig() == null ? null : new RigLocator(this, model);
            LocatorSelfTest.check(this);
        } catch (ModelException | RuntimeException error) {
            close();
            throw error;
        }
    }

    /** The objects that the model judges: on its rig if it has one, and otherwise all that {@link #detect} finds. */
    public Detections detectWithLight(Photo photo) throws PhotoException, ModelException {
        return rig == null ? new Detections(detect(photo), 1) : rig.detectWithLight(photo);
    }

    /**
     * Every object in the photo, in reading order. Uncertain ones are included. Whatever stands out from the surface
     * and cannot be outlined comes last, with a confidence of 0.
     */
    public List<Detection> detect(Photo photo) throws PhotoException, ModelException {
        return detect(photo, photo.frame());
    }

    /** As {@link #detect(Photo)}, in an area of the photo. An object that runs past the area's edge is cut. */
    public List<Detection> detect(Photo photo, Box area) throws PhotoException, ModelException {
        photo.checkBox(area);
        Proposed proposed = propose(photo, area);
        Tensor traced = trace(photo, proposed.proposals(), area);
        List<float[]> rows = new ArrayList<>(traced.rows());
        if (!rows.isEmpty()) {
            Map<String, Tensor> inputs =
                    Map.of("overview", proposed.overview(), "area", corners(area), "detections", traced);
            rows.addAll(run(surface, inputs).get("unexplained").rows());
        }
        return rows.stream().map(Detection::of).collect(Collectors.toList());
    }

    /** The selector's rows for proposals in the segmenter's format. */
    Tensor trace(Photo photo, Tensor proposals, Box area) throws PhotoException, ModelException {
        if (proposals.rows().stream().filter(row -> row[LOGIT] > GROUP_LOGIT).count() > MAX_OBJECTS) {
            throw new PhotoException(
                    "more than " + MAX_OBJECTS + " objects: photograph fewer, on a plain surface", Cause.COUNT);
        }
        if (proposals.size(0) == 0) {
            return Tensor.noRows(0);
        }
        Box frame = photo.frame();
        Map<String, Tensor> inputs = Map.of(
                "outlined", outline(photo, proposals.rows()),
                "area", corners(area),
                "photo_size", Tensor.of(frame.width(), frame.height()));
        return run(selector, inputs).get("detections");
    }

    @Override
    public void close() {
        opened.forEach(Graph::close);
    }

    /** About so many pixels, in the area's proportions, and never more than it has. */
    static Size overviewSize(Box area, double pixels) {
        double scale = Math.min(
                Math.sqrt(pixels / pixels(area)),
                MAX_SIDE_PX / Math.max(area.width(), area.height()));
        return new Size(overviewSide(area.width(), scale), overviewSide(area.height(), scale));
    }

    /** The patch side nearest to the window's by ratio, so that the edge is placed at the photo's own resolution. */
    static int patchSidePx(double windowSidePx) {
        return PATCH_SIDES_PX.stream()
                .filter(sidePx -> windowSidePx <= sidePx * Math.sqrt(2))
                .findFirst()
                .orElse(PATCH_SIDES_PX.get(PATCH_SIDES_PX.size() - 1));
    }

    private static int overviewSide(int sidePx, double scale) {
        return (int) Math.min(sidePx, MULTIPLE_PX * Math.max(1, Math.floor(sidePx * scale / MULTIPLE_PX + 0.5)));
    }

    Graph open(ByteBuffer onnx) throws ModelException {
        // One run is too short to share between threads.
        Graph graph = new Graph(onnx, options -> options.setIntraOpNumThreads(1));
        opened.add(graph);
        return graph;
    }

    /** Takes ever closer looks, for as long as the segmenter asks for them. */
    Proposed propose(Photo photo, Box area) throws PhotoException, ModelException {
        Proposed proposed = new Proposed(NO_PROPOSALS, null);
        Box box = area;
        Size size = overviewSize(area, OVERVIEW_PIXELS);
        while (true) {
            Tensor overview = Tensor.of(List.of(photo.overview(box, size.width(), size.height())));
            // No caller here declares that the area holds exactly one object.
            Map<String, Tensor> inputs = Map.of(
                    "overview", overview,
                    "area", corners(box),
                    "declared", Tensor.of(0),
                    "earlier", proposed.proposals());
            Map<String, Tensor> outputs = run(segmenter, inputs);
            proposed = new Proposed(outputs.get("proposals"), box.equals(area) ? overview : proposed.overview());
            double density = size.pixels() / pixels(box);
            double zoom = outputs.get("zoom").floats()[0];
            float[] next = outputs.get("box").floats();
            box = new Box((int) next[0], (int) next[1], (int) next[2], (int) next[3]);
            size = overviewSize(box, Math.min(density * (zoom * zoom) * pixels(box), CLOSE_UP_PIXELS));
            if (zoom == 1 || size.pixels() < LEAST_GAIN * density * pixels(box)) {
                return proposed;
            }
        }
    }

    private static double pixels(Box box) {
        return (double) box.width() * box.height();
    }

    /** The rows go by patch side, and then by proposal. The selector breaks ties by this order. */
    private Tensor outline(Photo photo, List<float[]> proposals) throws PhotoException, ModelException {
        List<float[]> outlined = new ArrayList<>();
        for (int sidePx : PATCH_SIDES_PX) {
            List<float[]> group = proposals.stream()
                    .filter(proposal -> patchSidePx(proposal[SIDE]) == sidePx)
                    .collect(Collectors.toList());
            for (int at = 0; at < group.size(); at += BATCH) {
                outlined.addAll(outlineBatch(photo, group.subList(at, Math.min(at + BATCH, group.size())), sidePx));
            }
        }
        return Tensor.ofRows(outlined);
    }

    /** An object that outgrew its patch is outlined once more. */
    private List<float[]> outlineBatch(Photo photo, List<float[]> batch, int sidePx)
            throws PhotoException, ModelException {
        Map<String, Tensor> outputs = runOutliner(photo, batch, sidePx);
        List<float[]> rows = new ArrayList<>(outputs.get("outlined").rows());
        List<float[]> refitted = outputs.get("refitted").rows();
        for (int i = 0; i < rows.size(); i++) {
            if (refitted.get(i)[SIDE] != batch.get(i)[SIDE]) {
                rows.set(i, runOutliner(photo, refitted.subList(i, i + 1), sidePx).get("outlined").floats());
            }
        }
        return rows;
    }

    private Map<String, Tensor> runOutliner(Photo photo, List<float[]> batch, int sidePx)
            throws PhotoException, ModelException {
        List<Picture> patches = new ArrayList<>();
        for (float[] proposal : batch) {
            Window window = new Window(proposal[CX], proposal[CY], proposal[SIDE], proposal[SIDE], 0);
            photo.checkWindow(window);
            patches.add(photo.sampleFast(window, sidePx, sidePx));
        }
        return run(outliner, Map.of("patches", Tensor.of(patches), "proposals", Tensor.ofRows(batch)));
    }

    static Map<String, Tensor> run(Graph graph, Map<String, Tensor> inputs) throws PhotoException, ModelException {
        Map<String, Tensor> outputs = graph.run(inputs);
        if (!outputs.values().stream().allMatch(Tensor::isFinite)) {
            throw new PhotoException("the locator gave numbers that are not finite: make the model again", Cause.FAULT);
        }
        return outputs;
    }

    private static Tensor corners(Box box) {
        return Tensor.of(box.x0(), box.y0(), box.x1(), box.y1());
    }
}
