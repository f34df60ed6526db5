package org.pvedge.runtime;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.OrtSession.SessionOptions;
import android.system.ErrnoException;
import android.system.Os;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.pvedge.errors.ModelException;

/** One ONNX graph, open in ONNX Runtime. */
public final class Graph implements AutoCloseable {
    private final OrtEnvironment environment;
    private final OrtSession session;

    /** Chooses how a graph is run. */
    public interface Setup {
        void configure(SessionOptions options) throws OrtException, ModelException;
    }

    public Graph(ByteBuffer onnx, Setup setup) throws ModelException {
        try {
            // ONNX Runtime reads this once, as it starts; any later switch misses its first report.
            Os.setenv("ORT_DISABLE_TELEMETRY", "1", true);
            environment = OrtEnvironment.getEnvironment();
            try (SessionOptions options = new SessionOptions()) {
                // No hash covers weights in another file, so they are looked for where none can be.
                options.addConfigEntry("session.model_external_initializers_file_folder_path", "/dev/null");
                // 8-bit weights saturate on x86 without VNNI. This gives them slower, exact kernels.
                options.addConfigEntry("session.x64quantprecision", "1");
                setup.configure(options);
                session = environment.createSession(onnx.duplicate(), options);
            }
        } catch (OrtException | ErrnoException error) {
            throw failure("cannot load a graph", error);
        }
    }

    /** Every output, by name. */
    public Map<String, Tensor> run(Map<String, Tensor> inputs) throws ModelException {
        Map<String, OnnxTensor> feeds = new HashMap<>();
        try {
            for (Map.Entry<String, Tensor> input : inputs.entrySet()) {
                feeds.put(input.getKey(), input.getValue().toOnnx(environment));
            }
            try (OrtSession.Result result = session.run(feeds)) {
                Map<String, Tensor> outputs = new HashMap<>();
                for (Map.Entry<String, OnnxValue> output : result) {
                    outputs.put(output.getKey(), Tensor.copyOf((OnnxTensor) output.getValue()));
                }
                return outputs;
            }
        } catch (OrtException error) {
            throw failure("failed", error);
        } finally {
            OnnxValue.close(feeds);
        }
    }

    @Override
    public void close() {
        try {
            session.close();
        } catch (OrtException error) {
            throw new IllegalStateException("ONNX Runtime cannot free a graph", error);
        }
    }

    private static ModelException failure(String what, Exception error) {
        String cause = error.getMessage().split("\n", 2)[0];
        return new ModelException("ONNX Runtime " + what + " (" + cause + "): export the model again", error);
    }
}
