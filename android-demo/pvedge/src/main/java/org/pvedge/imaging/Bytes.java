package org.pvedge.imaging;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Reads parts of a file by their place, and leaves the buffer's position alone. */
public final class Bytes {
    private Bytes() {}

    /** As much of that stretch as there is, with no copy. */
    public static ByteBuffer part(ByteBuffer data, long start, long stop) {
        ByteBuffer part = data.duplicate();
        part.limit((int) Math.min(Math.max(start, stop), data.limit()));
        part.position((int) Math.min(start, part.limit()));
        return part.slice();
    }

    public static ByteBuffer from(ByteBuffer data, long start) {
        return part(data, start, data.limit());
    }

    /** A letter for each byte of that stretch. */
    public static String text(ByteBuffer data, int start, int length) {
        return StandardCharsets.ISO_8859_1
                .decode(part(data, start, (long) start + length))
                .toString();
    }

    /** Four bytes, in the buffer's order. */
    public static long unsigned(ByteBuffer data, int start) {
        return Integer.toUnsignedLong(data.getInt(start));
    }
}
