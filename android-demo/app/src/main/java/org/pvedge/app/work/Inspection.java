package org.pvedge.app.work;

import android.graphics.Bitmap;
import android.os.SystemClock;
import java.util.ArrayList;
import java.util.List;
import org.pvedge.Result;
import org.pvedge.Tablet;
import org.pvedge.errors.ModelException;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.Window;

/**
 * A result, with small pictures to show it on. The photo itself may be 800 MB, so it is not kept.
 *
 * @param pictures null if the photo could not be read
 */
public record Inspection(Result result, Pictures pictures, String modelName, double threshold, long elapsedMs) {
    private static final int OVERVIEW_PX = 1600;
    private static final int LARGEST_CLOSE_UP_PX = 640;
    private static final int ALL_CLOSE_UPS_PIXELS = 4 << 20;
    /** A close-up's side, in lengths of its tablet's box. */
    private static final double CLOSE_UP_SPAN = 1.4;

    /** The whole photo, whose size was {@code frame}, and a close-up of each tablet. */
    public record Pictures(Box frame, Bitmap overview, List<CloseUp> closeUps) {}

    /** The square {@code window} of the photo. */
    public record CloseUp(Window window, Bitmap bitmap) {}

    /** Gives a photo that the inspection may recycle. */
    interface Source {
        Bitmap decode() throws PhotoException;
    }

    static Inspection of(Source source, OpenModel model) throws ModelException {
        long started = SystemClock.elapsedRealtime();
        Bitmap bitmap;
        try {
            bitmap = source.decode();
        } catch (PhotoException error) {
            return of(Result.retake(error), null, model, started);
        }
        try {
            Photo photo = new Photo(bitmap);
            Result result = model.inspector().inspect(photo);
            return of(result, pictures(photo, result.tablets()), model, started);
        } finally {
            bitmap.recycle();
        }
    }

    private static Inspection of(Result result, Pictures pictures, OpenModel model, long started) {
        double threshold = model.model().manifest().thresholds().defective();
        return new Inspection(result, pictures, model.name(), threshold, SystemClock.elapsedRealtime() - started);
    }

    private static Pictures pictures(Photo photo, List<Tablet> tablets) {
        List<CloseUp> closeUps = new ArrayList<>();
        for (Tablet tablet : tablets) {
            closeUps.add(closeUp(photo, tablet, Math.sqrt((double) ALL_CLOSE_UPS_PIXELS / tablets.size())));
        }
        Box frame = photo.frame();
        double scale = Math.min(1, OVERVIEW_PX / Window.of(frame).length());
        int width = (int) Math.ceil(frame.width() * scale);
        int height = (int) Math.ceil(frame.height() * scale);
        return new Pictures(frame, photo.overview(frame, width, height).toBitmap(), closeUps);
    }

    private static CloseUp closeUp(Photo photo, Tablet tablet, double affordablePx) {
        Window box = Window.of(tablet.box());
        double side = CLOSE_UP_SPAN * box.length();
        int sizePx = (int) Math.min(side, Math.min(affordablePx, LARGEST_CLOSE_UP_PX));
        Window window = box.resized(side, side);
        return new CloseUp(window, photo.sample(window, sizePx, sizePx).toBitmap());
    }
}
