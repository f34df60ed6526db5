package org.pvedge.imaging;

/** One row of output pixels, each the mean of the pixels that were added to it. */
final class Means {
    private static final int SHIFT = 24;

    private final int[] sums;
    private final int[] counts;
    private final int fullCount;
    private final boolean fixedPoint;

    /** A mean is of {@code across} x {@code down} pixels, or of fewer at an edge. */
    Means(int width, int across, int down) {
        sums = new int[width * Picture.CHANNELS];
        counts = new int[width];
        fullCount = across * down;
        // Pillow's kernels for these blocks multiply by a truncated reciprocal. The others round to the nearest level.
        fixedPoint = fullCount == 3 || across == down && (across == 3 || across == 5);
    }

    void add(int x, int red, int green, int blue) {
        sums[x * Picture.CHANNELS] += red;
        sums[x * Picture.CHANNELS + 1] += green;
        sums[x * Picture.CHANNELS + 2] += blue;
        counts[x]++;
    }

    void add(int x, int colour) {
        add(x, colour >> 16 & 0xFF, colour >> 8 & 0xFF, colour & 0xFF);
    }

    /** Writes the means to row {@code y}, rounded as {@code reduce} does in Pillow 13.1, and starts afresh. */
    void moveTo(Picture picture, int y) {
        for (int x = 0; x < counts.length; x++) {
            for (int channel = 0; channel < Picture.CHANNELS; channel++) {
                int index = x * Picture.CHANNELS + channel;
                picture.setLevel(x, y, channel, mean(sums[index], counts[x]));
                sums[index] = 0;
            }
            counts[x] = 0;
        }
    }

    private int mean(int sum, int count) {
        long biased = sum + count / 2;
        return (int) (fixedPoint && count == fullCount ? biased * ((1 << SHIFT) / count) >> SHIFT : biased / count);
    }
}
