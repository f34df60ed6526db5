package org.pvedge.locating;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.pvedge.Cause;
import org.pvedge.errors.ModelException;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Photo;
import org.pvedge.model.Model;
import org.pvedge.model.Rig;
import org.pvedge.runtime.Graph;
import org.pvedge.runtime.Tensor;

/**
 * Locating on a fixed rig, by background subtraction, as in {@code pvedge/locating/rig.py}. The segmenter runs only
 * when that leaves a doubt.
 */
final class RigLocator {
    private static final String CURE = "put it back, or teach again";
    private static final String OTHER_LIGHT =
            "the light, or the background's colour, has changed since the rig was taught: " + CURE;
    private static final String MOVED =
            "the camera has moved, or the background has changed, since the rig was taught: " + CURE;

    private final Locator locator;
    private final Rig rig;
    private final Graph subtractor;
    private final Graph residue;

    /** {@code locator} owns the graphs, and closes them. */
    RigLocator(Locator locator, Model model) throws ModelException {
        this.locator = locator;
        rig = model.manifest().rig();
        subtractor = locator.open(model.rigGraphs().rig());
        residue = locator.open(model.rigGraphs().residue());
    }

    /** Whatever differs from the background and cannot be outlined comes last, with a confidence of 0. */
    Detections detectWithLight(Photo photo) throws PhotoException, ModelException {
        checkFrame(photo.frame());
        Tensor overview = Tensor.of(
                List.of(photo.overview(rig.box(), rig.overview().width(), rig.overview().height())));
        Detections found = pass(photo, overview, false);
        if (found == null) {
            found = pass(photo, overview, true);
        }
        return rig.region() == null ? found : new Detections(onlyOne(found.detections()), found.light());
    }

    private void checkFrame(Box frame) throws PhotoException {
        if (!frame.equals(rig.frame())) {
            throw new PhotoException(
                    "the photo is " + frame.width() + " x " + frame.height() + " px and the rig was taught at "
                            + rig.frame().width() + " x " + rig.frame().height()
                            + ": restore the camera's resolution, or teach again",
                    Cause.SCALE);
        }
    }

    /** Null if it is not {@code hinted} by the segmenter, and needs to be. */
    private Detections pass(Photo photo, Tensor overview, boolean hinted) throws PhotoException, ModelException {
        Tensor hints = hinted ? locator.propose(photo, rig.box()).proposals() : Locator.NO_PROPOSALS;
        Map<String, Tensor> subtracted = Locator.run(
                subtractor, Map.of("overview", overview, "hints", hints, "hinted", Tensor.of(hinted ? 1 : 0)));
        double light = subtracted.get("light").floats()[0];
        if (light == 0) {
            throw new PhotoException(OTHER_LIGHT, Cause.LIGHT);
        }
        Tensor proposals = subtracted.get("proposals");
        Tensor cells = subtracted.get("cells");
        if (!hinted && proposals.size(0) == 0 && cells.floats().length > 0) {
            return null;
        }
        Tensor rows = locator.trace(photo, proposals, rig.box());
        Map<String, Tensor> left = Locator.run(residue, Map.of("cells", cells, "detections", rows));
        if (!hinted && left.get("doubt").floats()[0] != 0) {
            return null;
        }
        if (left.get("changed").floats()[0] != 0) {
            throw new PhotoException(MOVED, Cause.UNEXPLAINED_OBJECT);
        }
        List<Detection> detections = new ArrayList<>();
        rows.rows().forEach(row -> detections.add(Detection.of(row)));
        left.get("unexplained").rows().forEach(row -> detections.add(Detection.of(row)));
        return new Detections(detections, light);
    }

    /** The region's tablet, or nothing. Whatever reaches into the region counts. */
    private List<Detection> onlyOne(List<Detection> detections) throws PhotoException {
        List<Detection> inside = detections.stream()
                .filter(each -> overlap(each.box(), rig.region()))
                .collect(Collectors.toList());
        if (inside.size() > 1) {
            throw new PhotoException(
                    "something else lies in the region beside the tablet: take it away", Cause.UNEXPLAINED_OBJECT);
        }
        return inside;
    }

    private static boolean overlap(Box one, Box other) {
        return one.x0() < other.x1() && one.y0() < other.y1() && one.x1() > other.x0() && one.y1() > other.y0();
    }
}
