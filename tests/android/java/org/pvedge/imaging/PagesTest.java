package org.pvedge.imaging;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.List;
import java.util.Set;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.pvedge.errors.PhotoException;
import org.pvedge.testing.Inputs;
import org.robolectric.RobolectricTestRunner;

@RunWith(RobolectricTestRunner.class)
public class PagesTest {
    /** Robolectric decodes no HEIC or AVIF. */
    private static final Set<String> DECODED = Set.of("image/jpeg", "image/png", "image/webp");

    @Test
    public void everyLayoutHasPythonsCountOfPages() throws Exception {
        for (JSONObject expected : cases()) {
            long pages = Pages.count(expected.getString("type"), ByteBuffer.wrap(bytes(expected)));
            assertEquals(expected.toString(), expected.getLong("pages"), pages);
        }
    }

    @Test
    public void severalPagesAreRefusedInPythonsWordsAndAPictureWithCompanionsIsRead() throws Exception {
        for (JSONObject expected : cases()) {
            if (DECODED.contains(expected.getString("type"))) {
                assertEquals(expected.toString(), expected.getString("refusal"), refusal(bytes(expected)));
            }
        }
    }

    @Test
    public void anOverwrittenByteGivesACountOrARefusalAndNeverACrash() throws Exception {
        int refused = 0;
        for (JSONObject expected : cases()) {
            byte[] data = bytes(expected);
            for (int at = 0; at < Math.min(data.length, 1500) && expected.getInt("pages") < 10; at++) {
                data[at] ^= (byte) 0xFF;
                try {
                    assertTrue(Pages.count(expected.getString("type"), ByteBuffer.wrap(data)) >= 0);
                } catch (PhotoException refusal) {
                    refused++;
                }
                data[at] ^= (byte) 0xFF;
            }
        }
        assertTrue(refused > 100);
    }

    private static String refusal(byte[] data) {
        try {
            Inputs.decoder().decode(ByteBuffer.wrap(data)).recycle();
            return "";
        } catch (PhotoException refusal) {
            return refusal.getMessage();
        }
    }

    private static List<JSONObject> cases() throws Exception {
        List<JSONObject> cases = Inputs.objects(
                new JSONArray(Files.readString(Inputs.file("pages/pages.json").toPath())));
        assertTrue(cases.size() > 40);
        return cases;
    }

    private static byte[] bytes(JSONObject expected) throws Exception {
        return Files.readAllBytes(
                Inputs.file("pages/" + expected.getString("file")).toPath());
    }
}
