package org.pvedge.imaging;

/** One row of output pixels, each the mean of the pixels that were added to it. */
final class Means {
    private static final int SHIFT = 24;

    private final int[] sums;
    private final int[] counts;

    Means(int width) {
        sums = new int[width * Picture.CHANNELS];
        counts = new int[width];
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

    /** Writes the means to row {@code y}, rounded as Pillow's {@code reduce} does, and starts afresh. */
    void moveTo(Picture picture, int y) {
        for (int x = 0; x < counts.length; x++) {
            long reciprocal = (long) ((float) (1 << SHIFT) / counts[x]);
            for (int channel = 0; channel < Picture.CHANNELS; channel++) {
                int index = x * Picture.CHANNELS + channel;
                picture.setLevel(x, y, channel, (int) ((sums[index] + counts[x] / 2) * reciprocal >> SHIFT));
                sums[index] = 0;
            }
            counts[x] = 0;
        }
    }
}
