package org.pvedge.judging;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.pvedge.testing.Inputs.named;
import static org.pvedge.testing.Inputs.objects;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.pvedge.Cause;
import org.pvedge.Decision;
import org.pvedge.Heat;
import org.pvedge.model.Bounds;
import org.pvedge.model.Model;
import org.pvedge.model.OperatingRange;
import org.pvedge.testing.Inputs;
import org.robolectric.RobolectricTestRunner;

/** The decision against Python's, on the same numbers. */
@RunWith(RobolectricTestRunner.class)
public class RulesTest {
    private static final double BOUND_SHARE = 1e-5;

    @Test
    public void everyLimitBoundAndThresholdGivesPythonsVerdictCauseAndWords() throws Exception {
        Set<Cause> unseen = EnumSet.allOf(Cause.class);
        int compared = 0;
        for (JSONObject run : objects(Inputs.vectors(), "rules")) {
            Model model = Model.load(named(run, "model"));
            Rules rules = new Rules(model.manifest(), BaselineRange.operatingRangeOf(model));
            JSONArray photos = run.getJSONArray("photos");
            for (int i = 0; i < photos.length(); i++) {
                List<Scored> tablets = new ArrayList<>();
                List<Decision> expected = new ArrayList<>();
                for (JSONObject tablet : objects(photos.getJSONArray(i))) {
                    tablets.add(scored(tablet));
                    expected.add(Inputs.decision(tablet));
                }
                assertEquals(run.getString("model") + photos.get(i), expected, rules.decide(tablets));
                expected.forEach(decision -> unseen.remove(decision.cause()));
                compared += tablets.size();
            }
        }
        System.out.printf("%n%d made-up tablets%n", compared);
        assertEquals(Set.of(Cause.UNREADABLE, Cause.NO_TABLET, Cause.COUNT), unseen); // Those are a photo's.
    }

    @Test
    public void everyModelGetsPythonsOperatingRangeStoredOrEstimated() throws Exception {
        int estimated = 0;
        for (JSONObject vector : objects(Inputs.vectors(), "ranges")) {
            String name = vector.toString();
            Model model = Model.load(named(vector, "model"));
            OperatingRange range = BaselineRange.operatingRangeOf(model);
            if (vector.isNull("range")) {
                assertNull(name, range);
                continue;
            }
            JSONObject expected = vector.getJSONObject("range");
            assertBounds(name, expected.getJSONObject("bounds"), range.bounds());
            assertBounds(name, expected.getJSONObject("usual"), range.usual());
            assertEquals(name, expected.getBoolean("colour"), range.colour());
            assertEquals(name, expected.getDouble("size_tolerance"), range.sizeTolerance(), 0);
            estimated += model.manifest().operatingRange() == null ? 1 : 0;
        }
        assertTrue(estimated > 10);
    }

    private static void assertBounds(String name, JSONObject expected, Map<String, Bounds> actual)
            throws JSONException {
        assertEquals(name, expected.length(), actual.size());
        for (String measure : actual.keySet()) {
            double low = expected.getJSONObject(measure).getDouble("low");
            double high = expected.getJSONObject(measure).optDouble("high", Double.POSITIVE_INFINITY);
            assertEquals(name, low, actual.get(measure).low(), BOUND_SHARE * low);
            assertEquals(name, 1 / high, 1 / actual.get(measure).high(), BOUND_SHARE / high);
        }
    }

    private static Scored scored(JSONObject tablet) throws JSONException {
        JSONObject anomaly = tablet.optJSONObject("anomaly");
        return new Scored(
                Inputs.detection(tablet.getJSONObject("detection")),
                Inputs.measures(tablet.getJSONObject("measures")),
                tablet.getDouble("score"),
                heat(tablet.getJSONObject("heat")),
                floats(tablet.getJSONArray("probabilities")),
                anomaly == null
                        ? null
                        : new Scored.Anomaly(anomaly.getDouble("score"), heat(anomaly.getJSONObject("heat"))));
    }

    private static Heat heat(JSONObject json) throws JSONException {
        JSONArray rows = json.getJSONArray("cells");
        int columns = rows.getJSONArray(0).length();
        float[] values = new float[rows.length() * columns];
        for (int row = 0; row < rows.length(); row++) {
            System.arraycopy(floats(rows.getJSONArray(row)), 0, values, row * columns, columns);
        }
        return new Heat(Inputs.window(json.getJSONArray("window")), columns, rows.length(), values);
    }

    private static float[] floats(JSONArray array) throws JSONException {
        float[] values = new float[array.length()];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) array.getDouble(i);
        }
        return values;
    }
}
