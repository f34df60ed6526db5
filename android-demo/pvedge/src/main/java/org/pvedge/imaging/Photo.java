package org.pvedge.imaging;

import android.graphics.Bitmap;
import org.pvedge.errors.PhotoException;

/**
 * An upright photo, from which small pictures are taken. Android's own scaling skips pixels, and would lose a speck;
 * this is the arithmetic of pvedge's {@code docs/photos.md}.
 */
public final class Photo {
    // The widest spacings, in blocks, at which taps at any angle give every block a fair weight.
    private static final double BILINEAR_SPACING = 1.2;
    private static final double NEAREST_SPACING = 0.7;
    private static final int FEWEST_NEAREST_TAPS = 3;
    private static final int OVERVIEW_TAPS = 1 << 18;
    // The limit on a window's size and offset, in photo sides.
    private static final double REACH_SIDES = 8;
    private static final int SMALLEST_SIDE_PX = 256;

    private final Raster raster;
    private final int width;
    private final int height;

    private interface Tap {
        int level(double x, double y, int channel);
    }

    /** The bitmap is not copied, and must not be a {@code HARDWARE} one, whose pixels cannot be read. */
    public Photo(Bitmap upright) {
        raster = new Raster(upright);
        width = upright.getWidth();
        height = upright.getHeight();
    }

    public Box frame() {
        return new Box(0, 0, width, height);
    }

    /** Throws if the box is empty or leaves the photo. */
    public void checkBox(Box box) throws PhotoException {
        boolean across = 0 <= box.x0() && box.x0() < box.x1() && box.x1() <= width;
        boolean down = 0 <= box.y0() && box.y0() < box.y1() && box.y1() <= height;
        if (!(across && down)) {
            throw new PhotoException("the box " + box.x0() + "," + box.y0() + "," + box.x1() + "," + box.y1()
                    + " is empty or leaves the " + width + " x " + height
                    + " photo: give x0,y0,x1,y1 in pixels of the upright photo");
        }
    }

    /** Throws if the window is empty or far outside the photo. */
    public void checkWindow(Window window) throws PhotoException {
        double reach = REACH_SIDES * Math.max(Math.max(width, height), SMALLEST_SIDE_PX);
        boolean sized = 0 < Math.min(window.width(), window.height()) && window.length() <= reach;
        if (!(sized && Math.hypot(window.cx(), window.cy()) <= reach && Double.isFinite(window.angleDeg()))) {
            throw new PhotoException(
                    window + " is empty or far outside the " + width + " x " + height + " photo: correct it");
        }
    }

    /** A quick shrink of a box inside the photo. It skips pixels, so never score it. */
    public Picture overview(Box box, int outWidth, int outHeight) {
        int most = Math.max(2, (int) Math.sqrt(OVERVIEW_TAPS / (outWidth * outHeight)));
        int across = Math.min(most, Raster.ceilDiv(box.width(), outWidth));
        int down = Math.min(most, Raster.ceilDiv(box.height(), outHeight));
        return raster.thinned(box, outWidth, outHeight, across, down);
    }

    /** A turned crop to which every pixel of the window contributes. */
    public Picture sample(Window window, int outWidth, int outHeight) {
        return resample(window, new Picture(outWidth, outHeight), false);
    }

    /** As {@link #sample}, but it skips pixels of a large window, so never score it. */
    public Picture sampleFast(Window window, int outWidth, int outHeight) {
        return resample(window, new Picture(outWidth, outHeight), true);
    }

    private Picture resample(Window window, Picture out, boolean maySkip) {
        double scaleX = window.width() / out.width();
        double scaleY = window.height() / out.height();
        int block = Math.max(1, (int) (Math.min(scaleX, scaleY) / 2));
        boolean bilinear = Math.min(scaleX, scaleY) / block <= BILINEAR_SPACING;
        int across = taps(scaleX / block, bilinear, maySkip);
        int down = taps(scaleY / block, bilinear, maySkip);
        Grid grid = Grid.over(window, block, out.width() * across, out.height() * down);
        Blocks blocks = blocks(grid.bounds(), block, maySkip);
        Tap smooth = grid.enlargesLevelly() ? blocks::bilinearByAxis : blocks::bilinear;
        average(grid, bilinear ? smooth : blocks::nearest, out);
        return out;
    }

    private static int taps(double scale, boolean bilinear, boolean maySkip) {
        if (bilinear) {
            return (int) Math.ceil(scale / BILINEAR_SPACING);
        }
        return maySkip ? FEWEST_NEAREST_TAPS : Math.max(FEWEST_NEAREST_TAPS, (int) Math.ceil(scale / NEAREST_SPACING));
    }

    /** Those of the {@code wanted} blocks that lie in the photo, or else the nearest. */
    private Blocks blocks(Box wanted, int block, boolean maySkip) {
        int columns = Raster.ceilDiv(width, block);
        int rows = Raster.ceilDiv(height, block);
        int x0 = Blocks.clamp(wanted.x0(), 0, columns - 1);
        int y0 = Blocks.clamp(wanted.y0(), 0, rows - 1);
        int x1 = Blocks.clamp(wanted.x1(), 1, columns);
        int y1 = Blocks.clamp(wanted.y1(), 1, rows);
        Box pixels = new Box(x0 * block, y0 * block, Math.min(x1 * block, width), Math.min(y1 * block, height));
        Picture picture = maySkip ? raster.thinned(pixels, x1 - x0, y1 - y0, 1, 1) : raster.reduced(pixels, block);
        return new Blocks(picture, x0, y0);
    }

    private static void average(Grid grid, Tap tap, Picture out) {
        int across = grid.columns() / out.width();
        int down = grid.rows() / out.height();
        Means means = new Means(out.width());
        for (int j = 0; j < grid.rows(); j++) {
            for (int i = 0; i < grid.columns(); i++) {
                double x = grid.x(i, j);
                double y = grid.y(i, j);
                means.add(i / across, tap.level(x, y, 0), tap.level(x, y, 1), tap.level(x, y, 2));
            }
            if ((j + 1) % down == 0) {
                means.moveTo(out, j / down);
            }
        }
    }
}
