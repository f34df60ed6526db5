package org.pvedge.locating;

import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pvedge.errors.ModelException;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.Picture;
import org.pvedge.imaging.Window;
import org.pvedge.runtime.Graph;
import org.pvedge.runtime.Tensor;

/** Measures the picture of a tablet, as {@code pvedge/locating/measures.py} does. */
public final class Meter implements AutoCloseable {
    /** Twelve JPEG blocks, and the step to the next. */
    private static final int PATCH_PX = 97;
    /** A Java resource, which takes no {@code Context} to read. {@code pvedge export} puts it there. */
    private static final String EMBEDDED_GRAPH = "/org/pvedge/locating/measures.onnx";

    private final Graph graph;

    /** Runs a model's measures graph, or for null the library's own. */
    public Meter(ByteBuffer onnx) throws ModelException {
        graph = new Graph(onnx == null ? embeddedGraph() : onnx, options -> options.setIntraOpNumThreads(1));
    }

    /** {@code crop} shows the tablet with nothing blacked out. {@code light} is that of its {@link Detections}. */
    public Measures measure(Photo photo, Detection tablet, Picture crop, double light) throws ModelException {
        Window window = tablet.window();
        // Centred on a pixel, so that no resampling smooths the edges of compression blocks.
        Window middle = new Window(Math.floor(window.cx()) + 0.5, Math.floor(window.cy()) + 0.5, PATCH_PX, PATCH_PX, 0);
        Map<String, Double> measures = run(crop, photo.sample(middle, PATCH_PX, PATCH_PX));
        measures.put("length_px", tablet.lengthPx());
        measures.put("elongation", tablet.lengthPx() / Math.min(window.width(), window.height()));
        measures.put("sharpness", tablet.sharpness());
        measures.put("shade", measures.get("brightness") / measures.get("table_brightness"));
        measures.put("rig_brightness", measures.get("brightness") / light);
        return new Measures(measures);
    }

    /** The graph's own measures, of which {@code blockiness} means nothing without the photo. */
    public Measures measurePixels(Picture crop) throws ModelException {
        return new Measures(run(crop, new Picture(PATCH_PX, PATCH_PX)));
    }

    @Override
    public void close() {
        graph.close();
    }

    private Map<String, Double> run(Picture crop, Picture patch) throws ModelException {
        Map<String, Double> measures = new HashMap<>();
        graph.run(Map.of("crops", Tensor.of(List.of(crop)), "patches", Tensor.of(List.of(patch))))
                .forEach((name, value) -> measures.put(name, (double) value.floats()[0]));
        return measures;
    }

    private static ByteBuffer embeddedGraph() throws ModelException {
        try (InputStream resource = Meter.class.getResourceAsStream(EMBEDDED_GRAPH)) {
            if (resource == null) {
                throw new FileNotFoundException(EMBEDDED_GRAPH);
            }
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            byte[] block = new byte[1 << 13];
            for (int count; (count = resource.read(block)) >= 0; ) {
                bytes.write(block, 0, count);
            }
            ByteBuffer onnx = ByteBuffer.allocateDirect(bytes.size()).put(bytes.toByteArray());
            onnx.flip();
            return onnx;
        } catch (IOException error) {
            throw new ModelException(
                    "this app lacks the measures graph that an older model needs: build it from the project that"
                            + " `pvedge export --to android` writes",
                    error);
        }
    }
}
