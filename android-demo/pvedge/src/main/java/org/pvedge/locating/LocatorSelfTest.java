package org.pvedge.locating;

import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.Color;
import android.graphics.Paint;
import java.util.List;
import org.pvedge.errors.ModelException;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Photo;

/**
 * The locator's self-test. A model stores scores for its own graph only, and a device whose arithmetic lost a tablet
 * would pass the rest of the tray as normal.
 */
final class LocatorSelfTest {
    private static final int WIDTH_PX = 640;
    private static final int HEIGHT_PX = 480;
    private static final int TOLERANCE_PX = 5;
    private static final List<Box> TABLETS = List.of(
            new Box(40, 40, 200, 200),
            new Box(280, 60, 460, 140),
            new Box(520, 50, 580, 110),
            new Box(90, 280, 170, 440),
            new Box(290, 230, 410, 350),
            new Box(500, 380, 540, 420));

    private LocatorSelfTest() {}

    /** Throws unless the locator finds each drawn tablet in its place, and nothing else. */
    static void check(Locator locator) throws ModelException {
        try {
            List<Detection> detections = locator.detect(new Photo(drawn()));
            long placed = TABLETS.stream()
                    .filter(tablet -> detections.stream().anyMatch(each -> isNear(each.box(), tablet)))
                    .count();
            if (placed < TABLETS.size() || detections.size() > placed) {
                throw failure(
                        detections.size() + " detections for " + TABLETS.size() + " tablets, " + placed + " in place");
            }
        } catch (PhotoException refusal) {
            throw failure(refusal.getMessage());
        }
    }

    private static Bitmap drawn() {
        Bitmap bitmap = Bitmap.createBitmap(WIDTH_PX, HEIGHT_PX, Bitmap.Config.ARGB_8888);
        Canvas canvas = new Canvas(bitmap);
        Paint paint = new Paint(Paint.ANTI_ALIAS_FLAG);
        // On an evenly lit surface, contrast alone would find the tablets, and hide a network that sees nothing.
        for (int x = 0; x < WIDTH_PX; x++) {
            int level = 30 + x / 6;
            paint.setColor(Color.rgb(level, level, level));
            canvas.drawRect(x, 0, x + 1, HEIGHT_PX, paint);
        }
        paint.setColor(Color.LTGRAY);
        TABLETS.forEach(box -> canvas.drawOval(box.x0(), box.y0(), box.x1(), box.y1(), paint));
        return bitmap;
    }

    private static boolean isNear(Box found, Box drawn) {
        return Math.max(Math.abs(found.x0() - drawn.x0()), Math.abs(found.x1() - drawn.x1())) <= TOLERANCE_PX
                && Math.max(Math.abs(found.y0() - drawn.y0()), Math.abs(found.y1() - drawn.y1())) <= TOLERANCE_PX;
    }

    private static ModelException failure(String cause) {
        return new ModelException("this device fails the locator's self-test (" + cause + "): use another device");
    }
}
