package org.pvedge.imaging.jpeg;

import java.nio.ByteBuffer;

/** Steps through a JPEG's segments. Both calls move the buffer on. */
final class Segments {
    static final int BASELINE = 0xC0;
    static final int EXTENDED = 0xC1;
    static final int PROGRESSIVE = 0xC2;
    static final int END = 0xD9;
    static final int SCAN = 0xDA;

    private Segments() {}

    /** The next marker that opens a segment, or the end. Cameras leave stray bytes between segments. */
    static int nextMarker(ByteBuffer data) {
        for (int previous = 0; data.hasRemaining(); ) {
            int code = data.get() & 0xFF;
            if (previous == 0xFF && (BASELINE <= code && code < Bits.FIRST_RESTART || END <= code && code < 0xFF)) {
                return code;
            }
            previous = code;
        }
        return END;
    }

    /** What follows that marker. */
    static ByteBuffer payload(ByteBuffer data) {
        int length = Math.max(0, data.getChar() - 2);
        ByteBuffer payload = data.slice();
        payload.limit(length);
        data.position(data.position() + length);
        return payload;
    }
}
