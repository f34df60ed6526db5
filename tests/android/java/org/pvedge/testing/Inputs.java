package org.pvedge.testing;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import javax.imageio.ImageIO;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.pvedge.Cause;
import org.pvedge.Decision;
import org.pvedge.Verdict;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.PhotoDecoder;
import org.pvedge.imaging.Picture;
import org.pvedge.imaging.Point;
import org.pvedge.imaging.Window;
import org.pvedge.locating.Detection;
import org.pvedge.locating.Measures;
import org.robolectric.RuntimeEnvironment;

/** The files that test_jvm.py has written, and the reference vectors among them. */
public final class Inputs {
    private Inputs() {}

    public static File file(String path) {
        return new File(System.getProperty("pvedge.inputs"), path);
    }

    public static List<File> files(String folder) {
        List<File> files = Arrays.stream(file(folder).listFiles()).sorted().toList();
        assertFalse(files.isEmpty());
        return files;
    }

    public static JSONObject vectors() throws IOException, JSONException {
        return new JSONObject(Files.readString(file("vectors/vectors.json").toPath()));
    }

    /** The file that a vector names under {@code key}. */
    public static File named(JSONObject vector, String key) throws JSONException {
        return file("vectors/" + vector.getString(key));
    }

    public static List<JSONObject> objects(JSONObject vector, String key) throws JSONException {
        return objects(vector.getJSONArray(key));
    }

    public static List<JSONObject> objects(JSONArray array) throws JSONException {
        List<JSONObject> objects = new ArrayList<>();
        for (int i = 0; i < array.length(); i++) {
            objects.add(array.getJSONObject(i));
        }
        return objects;
    }

    public static PhotoDecoder decoder() {
        return new PhotoDecoder(RuntimeEnvironment.getApplication());
    }

    public static Photo photo(File file) throws PhotoException {
        return new Photo(decoder().decode(file));
    }

    public static Box box(JSONArray box) throws JSONException {
        return new Box(box.getInt(0), box.getInt(1), box.getInt(2), box.getInt(3));
    }

    public static Window window(JSONArray row) throws JSONException {
        return new Window(row.getDouble(0), row.getDouble(1), row.getDouble(2), row.getDouble(3), row.getDouble(4));
    }

    public static Detection detection(JSONObject tablet) throws JSONException {
        JSONArray points = tablet.getJSONArray("outline");
        List<Point> outline = new ArrayList<>();
        for (int i = 0; i < points.length(); i++) {
            outline.add(new Point(
                    points.getJSONArray(i).getDouble(0), points.getJSONArray(i).getDouble(1)));
        }
        return new Detection(
                box(tablet.getJSONArray("box")),
                window(tablet.getJSONArray("window")),
                tablet.getDouble("confidence"),
                tablet.getDouble("fragment"),
                tablet.getDouble("overlap"),
                tablet.getBoolean("cut"),
                tablet.getDouble("sharpness"),
                tablet.getDouble("brightness"),
                tablet.getDouble("blown_out"),
                outline);
    }

    public static Measures measures(JSONObject json) throws JSONException {
        Map<String, Double> byName = new HashMap<>();
        for (Iterator<String> names = json.keys(); names.hasNext(); ) {
            String name = names.next();
            byName.put(name, json.getDouble(name));
        }
        return new Measures(byName);
    }

    public static Decision decision(JSONObject json) throws JSONException {
        return new Decision(
                Verdict.valueOf(json.getString("verdict").toUpperCase(Locale.ROOT)),
                json.isNull("cause")
                        ? null
                        : Cause.valueOf(json.getString("cause").toUpperCase(Locale.ROOT)),
                json.isNull("reason") ? "" : json.getString("reason"));
    }

    /** How far each level of {@code actual} is from that of a PNG, which is read without Android. Sorted. */
    public static int[] differences(File png, Picture actual) throws IOException {
        BufferedImage expected = ImageIO.read(png);
        assertEquals(png.getName(), expected.getWidth(), actual.width());
        assertEquals(png.getName(), expected.getHeight(), actual.height());
        int[] levels = expected.getRaster().getPixels(0, 0, actual.width(), actual.height(), (int[]) null);
        Arrays.setAll(levels, i -> Math.abs(levels[i] - (actual.rgb()[i] & 0xFF)));
        Arrays.sort(levels);
        return levels;
    }

    public static int worstDifference(File png, Picture actual) throws IOException {
        int[] differences = differences(png, actual);
        return differences[differences.length - 1];
    }
}
