package org.pvedge.imaging;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.pvedge.testing.Inputs.named;

import android.graphics.Bitmap;
import android.graphics.Color;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.heif.HeifCheck;
import org.pvedge.imaging.jpeg.JpegCheck;
import org.pvedge.testing.Inputs;
import org.robolectric.RobolectricTestRunner;

@RunWith(RobolectricTestRunner.class)
public class PhotoTest {
    @Test
    public void samplesFastSamplesAndOverviewsArePythonsWithinALevel() throws Exception {
        JSONObject sampling = Inputs.vectors().getJSONObject("sampling");
        Photo photo = Inputs.photo(named(sampling, "photo"));
        for (JSONObject expected : Inputs.objects(sampling, "cases")) {
            Window window = Inputs.window(expected.getJSONArray("window"));
            int width = expected.getJSONArray("size").getInt(0);
            int height = expected.getJSONArray("size").getInt(1);
            Map<String, Picture> pictures = Map.of(
                    "sample", photo.sample(window, width, height),
                    "sample_fast", photo.sampleFast(window, width, height),
                    "overview", photo.overview(Inputs.box(expected.getJSONArray("box")), width, height));
            for (String method : pictures.keySet()) {
                int worst = Inputs.worstDifference(named(expected, method), pictures.get(method));
                assertTrue(method + " is " + worst + " off: " + expected, worst <= 1);
            }
        }
    }

    @Test
    public void anOverviewAsWideOrAsHighAsItsBoxIsPythonsExactly() throws Exception {
        JSONObject sampling = Inputs.vectors().getJSONObject("sampling");
        Photo photo = Inputs.photo(named(sampling, "photo"));
        for (JSONObject expected : Inputs.objects(sampling, "unscaled")) {
            int width = expected.getJSONArray("size").getInt(0);
            int height = expected.getJSONArray("size").getInt(1);
            Picture overview = photo.overview(Inputs.box(expected.getJSONArray("box")), width, height);
            assertEquals(expected.toString(), 0, Inputs.worstDifference(named(expected, "overview"), overview));
        }
    }

    @Test
    public void aSpeckAnywhereChangesAShrunkenCrop() {
        Bitmap bitmap = Bitmap.createBitmap(200, 200, Bitmap.Config.ARGB_8888);
        Window window = new Window(100, 100, 120, 120, 25);
        byte[] blank = new byte[20 * 20 * Picture.CHANNELS];
        for (int step = 0; step < 13 * 13; step++) {
            bitmap.eraseColor(Color.BLACK);
            bitmap.setPixel(90 + step % 13, 90 + step / 13, Color.WHITE);
            assertFalse(Arrays.equals(
                    blank, new Photo(bitmap).sample(window, 20, 20).rgb()));
        }
    }

    @Test
    public void everyOrientationColourSpaceAndFormatDecodesAsInPython() throws Exception {
        for (File file : Inputs.files("photos/readable")) {
            Photo photo = Inputs.photo(file);
            Picture whole = photo.overview(
                    photo.frame(), photo.frame().width(), photo.frame().height());
            int worst = Inputs.worstDifference(Inputs.file("photos/pixels/" + file.getName() + ".png"), whole);
            assertTrue(file.getName() + " is " + worst + " off", worst <= 2);
        }
    }

    @Test
    public void everyPhotoThatPythonRefusesIsRefused() {
        List<String> read = new ArrayList<>();
        for (File file : Inputs.files("photos/damaged")) {
            try {
                Inputs.photo(file);
                read.add(file.getName());
            } catch (PhotoException refusal) {
                assertTrue(refusal.getMessage(), refusal.getMessage().contains(": "));
            }
        }
        assertEquals(List.of(), read);
    }

    @Test
    public void aHeicOrAvifWithALostTileIsRefusedAndAWholeOneIsNot() throws Exception {
        for (File file : Inputs.files("heif/readable")) {
            HeifCheck.verify(ByteBuffer.wrap(Files.readAllBytes(file.toPath())));
        }
        for (File file : Inputs.files("heif/damaged")) {
            ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file.toPath()));
            String message = assertThrows(file.getName(), PhotoException.class, () -> HeifCheck.verify(bytes))
                    .getMessage();
            assertTrue(message, message.contains("its pixels"));
        }
    }

    @Test
    public void aJpegThatEndsAnywhereBeforeItsLastBlockIsRefused() throws Exception {
        for (String name : List.of("2.jpeg", "2.progressive", "restarts.jpeg", "restarts.progressive")) {
            byte[] whole =
                    Files.readAllBytes(Inputs.file("photos/readable/" + name).toPath());
            for (int length = 2; length < whole.length - 4; length += 23) {
                ByteBuffer cut = ByteBuffer.allocate(length + 2)
                        .put(whole, 0, length)
                        .putChar('\uFFD9')
                        .flip();
                assertThrows(name + " at " + length, PhotoException.class, () -> JpegCheck.verify(cut));
            }
        }
    }

    @Test
    public void overwrittenBytesGiveAPhotoOrARefusalAndNeverACrash() throws Exception {
        Random random = new Random(0);
        int refused = 0;
        for (String name : List.of("2.jpeg", "restarts.progressive")) {
            for (int trial = 0; trial < 200; trial++) {
                byte[] data = Files.readAllBytes(
                        Inputs.file("photos/readable/" + name).toPath());
                data[random.nextInt(trial % 2 == 0 ? 700 : data.length)] = (byte) random.nextInt();
                try {
                    assertEquals(
                            Bitmap.Config.ARGB_8888,
                            Inputs.decoder().decode(ByteBuffer.wrap(data)).getConfig());
                } catch (PhotoException refusal) {
                    refused++;
                }
            }
        }
        assertTrue(refused > 100);
    }
}
