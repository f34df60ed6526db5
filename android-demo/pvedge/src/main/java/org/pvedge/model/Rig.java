package org.pvedge.model;

import java.io.IOException;
import java.util.List;
import java.util.OptionalDouble;
import org.pvedge.imaging.Box;

/**
 * A camera and a background that never change, as in {@code pvedge/model/rig.py}.
 *
 * @param frame the whole photo
 * @param area the box that is searched; null for the whole frame, or if there is a region
 * @param region the box that holds one tablet; null if there is none
 * @param overview the whole of the picture from which the background is subtracted
 * @param lengthPx the median of the good tablets
 * @param lengthMm what the user says that length is
 */
public record Rig(Box frame, Box area, Box region, Box overview, double lengthPx, OptionalDouble lengthMm) {
    private static final int LARGEST_OVERVIEW_PX = 2048;

    static Rig of(JsonFields json) throws IOException {
        Rig rig = new Rig(
                size(json, "frame", Integer.MAX_VALUE),
                json.has("area") ? box(json, "area") : null,
                json.has("region") ? box(json, "region") : null,
                size(json, "overview", LARGEST_OVERVIEW_PX),
                positive(json, "length_px"),
                json.has("length_mm") ? OptionalDouble.of(positive(json, "length_mm")) : OptionalDouble.empty());
        Box box = rig.box();
        boolean inFrame = box.x1() <= rig.frame.x1() && box.y1() <= rig.frame.y1();
        if (rig.area != null && rig.region != null || box.width() < 1 || box.height() < 1 || !inFrame) {
            throw new IOException("a rig has at most one area or region, which lies in its frame");
        }
        return rig;
    }

    /** The part of the frame that is watched. */
    public Box box() {
        return area != null ? area : region != null ? region : frame;
    }

    /** A length on the surface, to a hundredth; empty without {@code lengthMm}. */
    public OptionalDouble millimetres(double pixels) {
        return lengthMm.isPresent()
                ? OptionalDouble.of(Math.rint(100 * pixels * lengthMm.getAsDouble() / lengthPx) / 100)
                : OptionalDouble.empty();
    }

    private static double positive(JsonFields json, String key) throws IOException {
        return json.number(key, Double.MIN_VALUE, Double.MAX_VALUE);
    }

    private static Box size(JsonFields json, String key, int most) throws IOException {
        int[] sides = integers(json, key, 2, 1, most);
        return new Box(0, 0, sides[0], sides[1]);
    }

    private static Box box(JsonFields json, String key) throws IOException {
        int[] corners = integers(json, key, 4, 0, Integer.MAX_VALUE);
        return new Box(corners[0], corners[1], corners[2], corners[3]);
    }

    private static int[] integers(JsonFields json, String key, int count, int least, int most) throws IOException {
        List<Double> numbers = json.list(key, Double.class);
        if (numbers.size() != count
                || !numbers.stream().allMatch(each -> least <= each && each <= most && each == Math.rint(each))) {
            throw new IOException("`" + key + "` is missing or not valid");
        }
        return numbers.stream().mapToInt(Double::intValue).toArray();
    }
}
