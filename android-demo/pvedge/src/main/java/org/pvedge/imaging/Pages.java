package org.pvedge.imaging;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.heif.HeifPages;
import org.pvedge.imaging.jpeg.JpegPages;

/**
 * Refuses a file of several pages or frames, as {@code pvedge/imaging/formats/} does. Android decodes the first, and a
 * verdict on that would pass the defects on the others.
 */
public final class Pages {
    public static final int MAX_COUNTED = 1000;

    private static final int PNG_FIRST_CHUNK = 8;
    private static final int WEBP_FIRST_CHUNK = 12;

    private Pages() {}

    static void checkOne(String mimeType, ByteBuffer file) throws PhotoException {
        long count = count(mimeType, file);
        if (count > 1) {
            String pages = count < MAX_COUNTED ? Long.toString(count) : "1,000 or more";
            throw new PhotoException("the picture has " + pages
                    + " pages or frames, and a photo is one: save each as a file of its own");
        }
    }

    /** Thumbnails, previews, masks, gain maps and depth maps are no pages. */
    static long count(String mimeType, ByteBuffer file) throws PhotoException {
        try {
            return switch (mimeType) {
                case "image/jpeg" -> JpegPages.count(file.slice());
                case "image/heif", "image/heic", "image/avif" -> HeifPages.count(file.slice());
                case "image/png" -> countPng(file.slice());
                case "image/webp" -> countWebp(file.slice().order(ByteOrder.LITTLE_ENDIAN));
                default -> 1;
            };
        } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException error) {
            throw PhotoException.damaged("its list of pictures is broken");
        }
    }

    private static long countPng(ByteBuffer file) {
        long frames = -1;
        boolean stillIsAFrame = false;
        for (long at = PNG_FIRST_CHUNK; at + 12 <= file.limit(); at += 12 + Bytes.unsigned(file, (int) at)) {
            String kind = Bytes.text(file, (int) at + 4, 4);
            if (kind.equals("IDAT") || kind.equals("IEND")) {
                break;
            }
            frames = kind.equals("acTL") ? Bytes.unsigned(file, (int) at + 8) : frames;
            stillIsAFrame |= kind.equals("fcTL");
        }
        return frames < 0 ? 1 : frames + (stillIsAFrame ? 0 : 1);
    }

    private static long countWebp(ByteBuffer file) {
        long frames = 0;
        boolean extended = Bytes.text(file, WEBP_FIRST_CHUNK, 4).equals("VP8X");
        for (long at = WEBP_FIRST_CHUNK; extended && at + 8 <= file.limit(); ) {
            String kind = Bytes.text(file, (int) at, 4);
            if (kind.equals("VP8 ") || kind.equals("VP8L")) { // An animation has these only inside its frames.
                break;
            }
            frames += kind.equals("ANMF") ? 1 : 0;
            long length = Bytes.unsigned(file, (int) at + 4);
            at += 8 + length + length % 2;
        }
        return Math.max(1, frames);
    }
}
