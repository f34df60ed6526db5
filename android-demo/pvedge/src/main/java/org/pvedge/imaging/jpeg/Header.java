package org.pvedge.imaging.jpeg;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.pvedge.imaging.Bytes;

/** A JPEG's segments up to its first scan, as {@code pvedge/imaging/formats/jpeg.py} reads them. */
record Header(List<Segment> segments, int scanStart, int width, int height, int channels) {
    private static final Set<Integer> FRAMES = Set.of(0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA, 0xCB);
    private static final int MAX_SEGMENTS = 10_000;

    /** {@code start} is the payload's place in the file. */
    record Segment(int marker, int start, ByteBuffer payload) {}

    /** Of the picture at {@code start}. Throws an unchecked exception, as the buffer does, if it is broken. */
    static Header read(ByteBuffer file, int start) {
        ByteBuffer data = file.duplicate();
        data.position(start);
        List<Segment> segments = new ArrayList<>();
        List<ByteBuffer> frames = new ArrayList<>();
        for (int marker = 0; marker != Segments.SCAN; ) {
            marker = Segments.nextMarker(data);
            if (marker == Segments.END || segments.size() == MAX_SEGMENTS) {
                throw new IllegalArgumentException("no JPEG scan");
            }
            ByteBuffer payload = Segments.payload(data);
            segments.add(new Segment(marker, data.position() - payload.limit(), payload));
            if (FRAMES.contains(marker)) {
                frames.add(payload);
            }
        }
        if (frames.size() != 1) {
            throw new IllegalArgumentException("no single JPEG frame header");
        }
        ByteBuffer frame = frames.get(0);
        return new Header(segments, data.position(), frame.getChar(3), frame.getChar(1), frame.get(5) & 0xFF);
    }

    /** The first segment with that marker whose payload starts with {@code prefix}. */
    Optional<Segment> find(int marker, String prefix) {
        return segments.stream()
                .filter(each -> each.marker == marker
                        && Bytes.text(each.payload, 0, prefix.length()).equals(prefix))
                .findFirst();
    }
}
