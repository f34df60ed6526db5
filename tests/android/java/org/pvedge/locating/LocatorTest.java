package org.pvedge.locating;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.pvedge.testing.Inputs.named;
import static org.pvedge.testing.Inputs.objects;

import java.util.List;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Photo;
import org.pvedge.model.Model;
import org.pvedge.testing.Inputs;
import org.robolectric.RobolectricTestRunner;

/** The locator against Python's, on the same graphs and pixels. */
@RunWith(RobolectricTestRunner.class)
public class LocatorTest {
    private static final double TOLERANCE_PX = 0.25;
    private static final double TOLERANCE = 0.02;

    @Test
    public void overviewsHavePythonsSizes() throws Exception {
        for (JSONObject expected : objects(vectors(), "overviews")) {
            JSONArray size = expected.getJSONArray("size");
            assertEquals(
                    expected.toString(),
                    new Locator.Size(size.getInt(0), size.getInt(1)),
                    Locator.overviewSize(Inputs.box(expected.getJSONArray("area")), expected.getDouble("pixels")));
        }
    }

    @Test
    public void aPatchHasTheSideNearestToItsWindows() {
        double[] windowsPx = {1, 90.5, 90.52, 181, 181.03, 5000};
        int[] patchesPx = {64, 64, 128, 128, 256, 256};
        for (int i = 0; i < windowsPx.length; i++) {
            assertEquals(patchesPx[i], Locator.patchSidePx(windowsPx[i]));
        }
    }

    @Test
    public void photosAndAreasGivePythonsDetectionsInPythonsOrder() throws Exception {
        JSONObject vectors = vectors();
        int compared = 0;
        try (Locator locator = new Locator(Model.load(named(vectors, "model")))) {
            for (JSONObject expected : objects(vectors, "cases")) {
                Photo photo = Inputs.photo(named(expected, "photo"));
                Box area = Inputs.box(expected.getJSONArray("area"));
                String name = expected.getString("photo") + " in " + area;
                if (expected.has("reason")) {
                    PhotoException refusal =
                            assertThrows(name, PhotoException.class, () -> locator.detect(photo, area));
                    assertEquals(name, Inputs.decision(expected).cause(), refusal.problem().cause());
                    assertEquals(name, expected.getString("reason"), refusal.getMessage());
                    continue;
                }
                List<JSONObject> python = objects(expected, "detections");
                List<Detection> actual = locator.detect(photo, area);
                assertEquals(name, python.size(), actual.size());
                for (int i = 0; i < actual.size(); i++) {
                    assertDetection(name + " #" + (i + 1), Inputs.detection(python.get(i)), actual.get(i));
                }
                compared += actual.size();
            }
        }
        System.out.printf("%n%d detections%n", compared);
        assertTrue(compared > 0);
    }

    private static JSONObject vectors() throws Exception {
        return Inputs.vectors().getJSONObject("locating");
    }

    private static void assertDetection(String name, Detection expected, Detection actual) {
        assertEquals(name, expected.cut(), actual.cut());
        assertArrayEquals(name, corners(expected.box()), corners(actual.box()), 1);
        assertArrayEquals(name, lengths(expected), lengths(actual), TOLERANCE_PX);
        assertArrayEquals(name, shares(expected), shares(actual), TOLERANCE);
        assertEquals(name, expected.sharpness(), actual.sharpness(), TOLERANCE * expected.sharpness());
        assertEquals(name, expected.outline().size(), actual.outline().size());
        for (int i = 0; i < actual.outline().size(); i++) {
            assertEquals(name, expected.outline().get(i).x(), actual.outline().get(i).x(), TOLERANCE_PX);
            assertEquals(name, expected.outline().get(i).y(), actual.outline().get(i).y(), TOLERANCE_PX);
        }
    }

    private static double[] corners(Box box) {
        return new double[] {box.x0(), box.y0(), box.x1(), box.y1()};
    }

    private static double[] lengths(Detection each) {
        return new double[] {each.window().cx(), each.window().cy(), each.window().width(), each.window().height()};
    }

    private static double[] shares(Detection each) {
        return new double[] {each.confidence(), each.fragment(), each.overlap(), each.brightness(), each.blownOut()};
    }
}
