package org.pvedge.runtime;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pvedge.imaging.Picture;

/** What goes into a graph or comes out of it. It holds no native memory, and so needs no closing. */
public final class Tensor {
    private final Object values;
    private final long[] shape;

    private Tensor(Object values, long... shape) {
        this.values = values;
        this.shape = shape;
    }

    public static Tensor of(float... values) {
        return new Tensor(values, values.length);
    }

    /** N x H x W x 3 bytes, from pictures of one size. */
    public static Tensor of(List<Picture> pictures) {
        Picture first = pictures.get(0);
        ByteBuffer bytes = ByteBuffer.allocate(pictures.size() * first.rgb().length);
        pictures.forEach(picture -> bytes.put(picture.rgb()));
        return new Tensor(bytes.array(), pictures.size(), first.height(), first.width(), Picture.CHANNELS);
    }

    /** A matrix, from one or more rows of one length. */
    public static Tensor ofRows(List<float[]> rows) {
        int columns = rows.get(0).length;
        FloatBuffer values = FloatBuffer.allocate(rows.size() * columns);
        rows.forEach(values::put);
        return new Tensor(values.array(), rows.size(), columns);
    }

    /** An empty matrix. */
    public static Tensor noRows(int columns) {
        return new Tensor(new float[0], 0, columns);
    }

    static Tensor copyOf(OnnxTensor tensor) {
        long[] shape = tensor.getInfo().getShape();
        float[] values = new float[(int) tensor.getInfo().getNumElements()];
        if (values.length > 0) {
            tensor.getFloatBuffer().get(values);
        }
        return new Tensor(values, shape);
    }

    OnnxTensor toOnnx(OrtEnvironment environment) throws OrtException {
        if (values instanceof byte[] bytes) {
            return OnnxTensor.createTensor(environment, ByteBuffer.wrap(bytes), shape, OnnxJavaType.UINT8);
        }
        return OnnxTensor.createTensor(environment, FloatBuffer.wrap(floats()), shape);
    }

    public int size(int axis) {
        return (int) shape[axis];
    }

    /** Every value, row by row. */
    public float[] floats() {
        return (float[]) values;
    }

    /** The values under one index of the first axis. */
    public float[] row(int index) {
        int length = floats().length / size(0);
        return Arrays.copyOfRange(floats(), index * length, (index + 1) * length);
    }

    public List<float[]> rows() {
        return IntStream.range(0, size(0)).mapToObj(this::row).collect(Collectors.toList());
    }

    public boolean isFinite() {
        for (float value : floats()) {
            if (!Float.isFinite(value)) {
                return false;
            }
        }
        return true;
    }
}
