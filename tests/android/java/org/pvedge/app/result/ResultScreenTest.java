package org.pvedge.app.result;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.pvedge.testing.Screens.await;
import static org.pvedge.testing.Screens.screenshot;
import static org.pvedge.testing.Screens.text;
import static org.pvedge.testing.Screens.uri;
import static org.pvedge.testing.Screens.workbench;
import static org.robolectric.Shadows.shadowOf;

import android.app.Activity;
import android.app.ActivityManager;
import android.graphics.Bitmap;
import android.graphics.Color;
import android.graphics.Rect;
import android.view.MotionEvent;
import android.widget.ListView;
import android.widget.TextView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.pvedge.Heat;
import org.pvedge.Tablet;
import org.pvedge.Verdict;
import org.pvedge.app.R;
import org.pvedge.imaging.Box;
import org.pvedge.imaging.Window;
import org.pvedge.testing.Screens;
import org.robolectric.Robolectric;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.android.controller.ActivityController;

@RunWith(RobolectricTestRunner.class)
public class ResultScreenTest {
    @Test
    public void aTrayShowsItsWorstTabletsFirstAndATappedOneOutlivesATurn() throws Exception {
        ActivityController<ResultActivity> controller = inspected("scenes/tray.jpg");
        Activity screen = controller.get();
        assertEquals("Defective", text(screen, R.id.verdict));
        ListView list = screen.findViewById(R.id.tablets);
        assertEquals(9, list.getCount());
        assertTrue(text(screen, R.id.tablet_verdict).endsWith("Defective"));
        screenshot(screen, "tray");

        PhotoView photo = screen.findViewById(R.id.photo);
        Bitmap whole = Screens.render(photo);
        tap(photo, (Tablet) list.getItemAtPosition(0));
        assertFalse(whole.sameAs(Screens.render(photo)));
        screenshot(screen, "heat-map");

        screen = Screens.turn(controller);
        assertEquals("Tap again for the whole photo", text(screen, R.id.hint));
        screenshot(screen, "heat-map-landscape");
        shadowOf(screen.<ListView>findViewById(R.id.tablets)).performItemClick(0);
        assertEquals("Tap a tablet for its heat map", text(screen, R.id.hint));
    }

    @Test
    public void heatIsRedAtItsPeakAndClearWhereItIsLowOrNotFinite() {
        Bitmap overlay = HeatOverlay.of(new Heat(null, 3, 1, new float[] {0.1f, Float.NaN, 0.9f}), 0.4);
        assertEquals(List.of(0, 0), List.of(overlay.getPixel(0, 0), overlay.getPixel(1, 0)));
        assertEquals(Color.RED, overlay.getPixel(2, 0) | Color.BLACK);
    }

    @Test
    public void aGoodTabletPasses() throws Exception {
        Activity screen = inspected("scenes/good.jpg").get();
        assertEquals("Normal", text(screen, R.id.verdict));
        assertEquals("1 tablet, with no defect found", text(screen, R.id.reason));
        screenshot(screen, "normal");
    }

    @Test
    public void aPoorPhotoGetsAdviceAndNoScore() throws Exception {
        Activity screen = inspected("scenes/blurred.jpg").get();
        assertEquals("Retake", text(screen, R.id.verdict));
        assertEquals("Too blurred: hold the camera still and focus on the tablet", text(screen, R.id.reason));
        assertFalse(screen.findViewById(R.id.score).isShown());
        screenshot(screen, "retake");
    }

    @Test
    public void aLongReasonIsShownWholeAndLeavesRoomForTheTablets() throws Exception {
        ActivityController<ResultActivity> controller = inspected("scenes/bright-tray.jpg");
        assertTrue(text(controller.get(), R.id.reason).matches("\\d of 4 tablets; #\\d: too bright for .*less light"));
        assertReasonsFit(controller.get(), "long-reason");
        assertReasonsFit(Screens.turn(controller), "long-reason-landscape");
    }

    @Test
    public void aDamagedOrVanishedPhotoIsARetake() throws Exception {
        for (String name : List.of("photos/damaged/ends-early-0.jpeg", "absent.jpg")) {
            Activity screen = inspected(name).get();
            assertEquals("Retake", text(screen, R.id.verdict));
            assertTrue(text(screen, R.id.reason).endsWith("again"));
        }
    }

    @Test
    public void a200MpPhotoIsInspectedWholeIfItFitsInMemoryAndRefusedIfNot() throws Exception {
        setFreeMemory(1L << 30);
        assertTrue(text(inspected("200-mp.jpg").get(), R.id.reason).contains("too little memory"));
        setFreeMemory(3L << 30);
        Activity screen = inspected("200-mp.jpg").get();
        assertEquals(
                new Box(0, 0, 12240, 16320),
                workbench().inspection.value().pictures().frame());
        List<Tablet> tablets = workbench().inspection.value().result().tablets();
        assertEquals(
                List.of(Verdict.DEFECTIVE),
                tablets.stream().map(Tablet::verdict).toList());
        screenshot(screen, "200-mp");
    }

    @Test
    public void anEarlierPhotosVerdictIsNeverShownForALaterOne() throws Exception {
        workbench().inspect(uri("scenes/good.jpg"));
        workbench().inspect(uri("scenes/stain.jpg"));
        List<Verdict> shown = new ArrayList<>();
        workbench().inspection.watch(() -> {
            if (workbench().inspection.value() != null) {
                shown.add(workbench().inspection.value().result().verdict());
            }
        });
        await(workbench().inspection);
        assertEquals(List.of(Verdict.DEFECTIVE), shown);
    }

    @Test
    public void aModelThatFailedGivesNoVerdictAndTheLastOneDoesNotStandIn() throws Exception {
        workbench().openModel(uri("models/disagrees.pvedge"));
        assertEquals("No verdict", text(inspected("scenes/good.jpg").get(), R.id.verdict));
    }

    @Test
    public void afterTheProcessWasEndedTheScreenClosesItself() throws Exception {
        assertTrue(Robolectric.buildActivity(ResultActivity.class)
                .create()
                .start()
                .get()
                .isFinishing());
        await(workbench().model);
    }

    private static ActivityController<ResultActivity> inspected(String input) throws InterruptedException {
        workbench().inspect(uri(input));
        ActivityController<ResultActivity> controller =
                Robolectric.buildActivity(ResultActivity.class).setup();
        await(workbench().inspection);
        return controller;
    }

    private static void assertReasonsFit(Activity screen, String name) throws IOException {
        screenshot(screen, name);
        for (int id : List.of(R.id.reason, R.id.tablet_reason, R.id.next_photo)) {
            TextView view = screen.findViewById(id);
            Rect visible = new Rect();
            assertTrue(view.getGlobalVisibleRect(visible));
            assertTrue(name + ": " + view.getText(), visible.height() >= view.getLayout().getHeight());
        }
    }

    private static void tap(PhotoView photo, Tablet tablet) {
        Window box = Window.of(tablet.box());
        float[] point = {(float) box.cx(), (float) box.cy()};
        photo.toScreen().mapPoints(point);
        for (int action : List.of(MotionEvent.ACTION_DOWN, MotionEvent.ACTION_UP)) {
            photo.dispatchTouchEvent(MotionEvent.obtain(0, 0, action, point[0], point[1], 0));
        }
    }

    private static void setFreeMemory(long bytes) {
        ActivityManager.MemoryInfo memory = new ActivityManager.MemoryInfo();
        memory.availMem = bytes;
        shadowOf(RuntimeEnvironment.getApplication().getSystemService(ActivityManager.class))
                .setMemoryInfo(memory);
    }
}
