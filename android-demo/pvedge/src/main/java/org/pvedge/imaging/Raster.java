package org.pvedge.imaging;

import android.graphics.Bitmap;

/** Shrinks parts of a bitmap. It reads a row at a time, so a photo of any size stays off the Java heap. */
final class Raster {
    private final Bitmap bitmap;

    Raster(Bitmap bitmap) {
        this.bitmap = bitmap;
    }

    /** The mean of each {@code block} x {@code block} pixels of the box. A partial block averages what it has. */
    Picture reduced(Box box, int block) {
        Picture picture = new Picture(ceilDiv(box.width(), block), ceilDiv(box.height(), block));
        Means means = new Means(picture.width());
        int[] row = new int[box.width()];
        for (int y = 0; y < box.height(); y++) {
            read(row, box.x0(), box.y0() + y);
            for (int x = 0; x < row.length; x++) {
                means.add(x / block, row[x]);
            }
            if ((y + 1) % block == 0 || y + 1 == box.height()) {
                means.moveTo(picture, y / block);
            }
        }
        return picture;
    }

    /** Each pixel is the mean of {@code across} x {@code down} pixels, picked from an even grid over the box. */
    Picture thinned(Box box, int width, int height, int across, int down) {
        Picture picture = new Picture(width, height);
        Means means = new Means(width);
        int[] row = new int[box.width()];
        int[] columns = picks(box.width(), width * across);
        int[] rows = picks(box.height(), height * down);
        for (int j = 0; j < rows.length; j++) {
            read(row, box.x0(), box.y0() + rows[j]);
            for (int i = 0; i < columns.length; i++) {
                means.add(i / across, row[columns[i]]);
            }
            if ((j + 1) % down == 0) {
                means.moveTo(picture, j / down);
            }
        }
        return picture;
    }

    static int ceilDiv(int dividend, int divisor) {
        return (dividend + divisor - 1) / divisor;
    }

    private static int[] picks(int length, int count) {
        int[] picks = new int[count];
        for (int i = 0; i < count; i++) {
            picks[i] = (int) ((2L * i + 1) * length / (2L * count));
        }
        return picks;
    }

    /** {@code getPixels} gives sRGB that is not premultiplied, whatever the bitmap holds. */
    private void read(int[] row, int x, int y) {
        bitmap.getPixels(row, 0, row.length, x, y, row.length, 1);
        if (bitmap.hasAlpha()) {
            for (int i = 0; i < row.length; i++) {
                row[i] = onWhite(row[i]);
            }
        }
    }

    private static int onWhite(int colour) {
        int alpha = colour >>> 24;
        int flat = 0;
        for (int shift = 0; shift < 24; shift += 8) {
            flat |= ((colour >> shift & 0xFF) * alpha + 255 * (255 - alpha) + 127) / 255 << shift;
        }
        return flat;
    }
}
