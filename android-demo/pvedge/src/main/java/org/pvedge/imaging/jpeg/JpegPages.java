package org.pvedge.imaging.jpeg;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;
import java.util.regex.Pattern;
import org.pvedge.imaging.Bytes;
import org.pvedge.imaging.Pages;

/**
 * How many pictures a JPEG file holds: those of an MPO's index, or Motion JPEG's frames. Phones append previews, gain
 * maps and depth maps in the same ways, and those do not count. As in {@code pvedge/imaging/formats/jpeg.py}.
 */
public final class JpegPages {
    private static final int APP1 = 0xE1;
    private static final int APP2 = 0xE2;
    private static final String INDEX = "MPF\0";
    private static final String XMP = "http://ns.adobe.com/x";
    private static final int ENTRIES_TAG = 0xB002;
    private static final int TAG_BYTES = 12;
    private static final int ENTRY_BYTES = 16;
    private static final int UNDEFINED = 0;
    private static final int PANORAMA = 0x020001;
    private static final int DISPARITY = 0x020002;
    private static final int MULTI_ANGLE = 0x020003;
    private static final int PRIMARY = 0x030000;
    private static final char START = 0xFFD8;
    private static final int END_THEN_START = 0xFFD9FFD8;
    private static final Pattern MAP =
            Pattern.compile("hdr-gain-map|HDRGainMap|AuxiliaryImageType|urn:iso:std:iso:ts:21496");

    private JpegPages() {}

    public static int count(ByteBuffer file) {
        Header first = Header.read(file, 0);
        Optional<Header.Segment> index = first.find(APP2, INDEX);
        if (index.isPresent()) {
            return 1 + countIndexed(file, first, index.get());
        }
        if (first.find(APP1, XMP).isPresent()) {
            return 1; // No stream's frame, but perhaps a phone's portrait, followed by its unblurred original.
        }
        return 1 + countAppended(file, first);
    }

    private static int countIndexed(ByteBuffer file, Header first, Header.Segment index) {
        ByteBuffer entries = entries(Bytes.from(index.payload(), INDEX.length()));
        long base = index.start() + INDEX.length();
        int pages = 0;
        int views = 0;
        for (int at = ENTRY_BYTES; at + ENTRY_BYTES <= entries.limit(); at += ENTRY_BYTES) {
            switch (entries.getInt(at) & 0xFFFFFF) {
                case UNDEFINED, PRIMARY -> pages += isPage(file, base + Bytes.unsigned(entries, at + 8), first) ? 1 : 0;
                case PANORAMA, MULTI_ANGLE -> pages++;
                case DISPARITY -> views++;
                default -> {}
            }
        }
        // The other half of a stereo pair shows the same tablets at the same instant.
        return pages + (views == 1 ? 0 : views);
    }

    /** The index is a TIFF directory, one of whose tags points to the entries. None, if that tag is not there. */
    private static ByteBuffer entries(ByteBuffer tiff) {
        tiff.order(Bytes.text(tiff, 0, 2).equals("II") ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN);
        long directory = tiff.limit() < 8 ? tiff.limit() : Bytes.unsigned(tiff, 4);
        int tags = directory + 2 > tiff.limit() ? 0 : tiff.getChar((int) directory);
        for (int at = (int) directory + 2; tags > 0 && at + TAG_BYTES <= tiff.limit(); tags--, at += TAG_BYTES) {
            if (tiff.getChar(at) == ENTRIES_TAG) {
                long start = Bytes.unsigned(tiff, at + 8);
                return Bytes.part(tiff, start, start + Bytes.unsigned(tiff, at + 4))
                        .order(tiff.order());
            }
        }
        return ByteBuffer.allocate(0);
    }

    /** Of the pictures that directly follow another. */
    private static int countAppended(ByteBuffer file, Header first) {
        int pages = 0;
        int pictures = 0;
        for (int at = first.scanStart(); at + 5 <= file.limit() && pictures < Pages.MAX_COUNTED; at++) {
            if (file.get(at + 4) == (byte) 0xFF && file.getInt(at) == END_THEN_START) {
                pictures++;
                pages += isPage(file, at + 2, first) ? 1 : 0;
            }
        }
        return pages;
    }

    private static boolean isPage(ByteBuffer file, long start, Header first) {
        if (start + 2 > file.limit() || file.getChar((int) start) != START) {
            return false; // Editors drop the appended pictures and leave the index.
        }
        try {
            Header other = Header.read(file, (int) start);
            return !isMap(other, first) && !isPreview(other, first);
        } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException error) {
            return true; // Nothing shows that it is only a preview.
        }
    }

    private static boolean isMap(Header other, Header first) {
        return other.channels() < first.channels()
                || other.segments().stream()
                        .map(each -> Bytes.text(each.payload(), 0, each.payload().limit()))
                        .anyMatch(text -> MAP.matcher(text).find());
    }

    /** Whether a picture that nothing labels is taken for a small copy: the same shape to a pixel, half or less. */
    private static boolean isPreview(Header other, Header full) {
        long skew = (long) other.width() * full.height() - (long) other.height() * full.width();
        return Math.abs(skew) <= full.width() + full.height() && 2 * other.width() <= full.width() + 1;
    }
}
