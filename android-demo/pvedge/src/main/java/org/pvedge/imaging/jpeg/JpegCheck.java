package org.pvedge.imaging.jpeg;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import org.pvedge.errors.PhotoException;

/**
 * Proves that a JPEG codes every block of its picture. Android's decoder reports a file that just stops, but where a
 * scan ends early at a marker, or loses its place, it fills in grey and says nothing. Tablets there would go unseen.
 */
public final class JpegCheck {
    private static final int HUFFMAN_TABLES = 0xC4;
    private static final int RESTART_INTERVAL = 0xDD;
    private static final int MAX_SCANS = 256;

    private final ByteBuffer data;
    private final HuffmanTables tables = new HuffmanTables();
    private Frame frame;
    private int restartInterval;
    private int scans;

    private JpegCheck(ByteBuffer data) {
        this.data = data;
    }

    /** Of a file with several pictures (Ultra HDR, motion photo) this checks the first. */
    public static void verify(ByteBuffer jpeg) throws PhotoException {
        try {
            new JpegCheck(jpeg).walk();
        } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException error) {
            throw PhotoException.damaged("a JPEG segment is broken");
        }
    }

    private void walk() throws PhotoException {
        while (frame == null || !frame.isComplete()) {
            int marker = Segments.nextMarker(data);
            if (marker == Segments.END) {
                throw PhotoException.damaged("JPEG scans are missing");
            }
            ByteBuffer segment = Segments.payload(data);
            switch (marker) {
                case Segments.BASELINE, Segments.EXTENDED -> readFrame(segment, false);
                case Segments.PROGRESSIVE -> readFrame(segment, true);
                case HUFFMAN_TABLES -> tables.define(segment);
                case RESTART_INTERVAL -> restartInterval = segment.getChar();
                case Segments.SCAN -> readScan(segment);
                default -> {}
            }
        }
    }

    private void readFrame(ByteBuffer segment, boolean progressive) throws PhotoException {
        if (frame != null) {
            throw PhotoException.damaged("no single JPEG frame header");
        }
        frame = new Frame(segment, progressive);
    }

    private void readScan(ByteBuffer segment) throws PhotoException {
        if (frame == null || ++scans > MAX_SCANS) {
            throw new PhotoException("this kind of JPEG is not supported: save the photo again");
        }
        new Scan(segment, frame, tables, new Bits(data)).read(restartInterval);
    }
}
