package org.pvedge;

import android.graphics.Bitmap;
import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import org.pvedge.errors.ModelException;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.PhotoDecoder;
import org.pvedge.imaging.Window;
import org.pvedge.judging.BaselineRange;
import org.pvedge.judging.Rules;
import org.pvedge.judging.Scored;
import org.pvedge.judging.TabletScorer;
import org.pvedge.locating.Detection;
import org.pvedge.locating.Detections;
import org.pvedge.locating.Locator;
import org.pvedge.model.Model;
import org.pvedge.model.Rig;

/**
 * Gives verdicts with one model. Its calls are slow, so keep them off the main thread; threads may share it, and then
 * take turns.
 *
 * <pre>{@code
 * try (Inspector inspector = new Inspector(Model.load(modelFile))) {
 *     Result result = inspector.inspect(photoFile, new PhotoDecoder(context));
 * }
 * }</pre>
 *
 * <p>A bad model throws a {@link ModelException}. A bad photo never throws: it is a retake, with a cause.
 */
public final class Inspector implements AutoCloseable {
    private final Rules rules;
    private final TabletScorer scorer;
    private final Locator locator;
    private boolean closed;

    /** Opens the model, if this device passes its self-tests. */
    public Inspector(Model model) throws ModelException {
        rules = new Rules(model.manifest(), BaselineRange.operatingRangeOf(model));
        scorer = new TabletScorer(model, rules.range() != null);
        try {
            locator = new Locator(model);
        } catch (ModelException | RuntimeException error) {
            scorer.close();
            throw error;
        }
    }

    /** The verdict on a photo's file. */
    public Result inspect(File photo, PhotoDecoder decoder) throws ModelException {
        Bitmap bitmap;
        try {
            bitmap = decoder.decode(photo);
        } catch (PhotoException error) {
            return Result.retake(error);
        }
        try {
            return inspect(new Photo(bitmap));
        } finally {
            bitmap.recycle();
        }
    }

    /** The verdict on a photo that is decoded already. */
    public synchronized Result inspect(Photo photo) throws ModelException {
        if (closed) {
            throw new IllegalStateException("this Inspector is closed: open a new one");
        }
        try {
            List<Scored> scored = new ArrayList<>();
            Detections found = locator.detectWithLight(photo);
            for (Detection detection : found.detections()) {
                scored.add(scorer.score(photo, detection, found.light()));
            }
            List<Decision> decisions = rules.decide(scored);
            List<Tablet> tablets = new ArrayList<>();
            for (int i = 0; i < scored.size(); i++) {
                tablets.add(tablet(scored.get(i), decisions.get(i)));
            }
            return new Result(Decision.onPhoto(decisions), List.copyOf(tablets));
        } catch (PhotoException error) {
            return Result.retake(error);
        } catch (OutOfMemoryError error) {
            return Result.retake(PhotoException.outOfMemory());
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            scorer.close();
            locator.close();
        }
    }

    private Tablet tablet(Scored scored, Decision decision) {
        Scored.Anomaly anomaly = scored.anomaly();
        boolean hasAnomalyScore = anomaly != null && Double.isFinite(anomaly.score());
        Window window = scored.detection().window();
        return new Tablet(
                decision,
                scored.score(),
                hasAnomalyScore ? OptionalDouble.of(anomaly.score()) : OptionalDouble.empty(),
                byLabel(scored.probabilities()),
                scored.detection().box(),
                scored.detection().outline(),
                scored.heat(),
                millimetres(scored.detection(), window.length()),
                millimetres(scored.detection(), Math.min(window.width(), window.height())));
    }

    /** An object that is cut or unclear has no length or width. */
    private OptionalDouble millimetres(Detection detection, double pixels) {
        Rig rig = rules.manifest().rig();
        boolean unclear = detection.confidence() < rules.manifest().limits().minConfidence();
        return rig == null || detection.cut() || unclear ? OptionalDouble.empty() : rig.millimetres(pixels);
    }

    private Map<String, Float> byLabel(float[] probabilities) {
        Map<String, Float> byLabel = new LinkedHashMap<>();
        for (int i = 0; i < probabilities.length; i++) {
            byLabel.put(rules.manifest().labels().get(i), probabilities[i]);
        }
        return Collections.unmodifiableMap(byLabel);
    }
}
