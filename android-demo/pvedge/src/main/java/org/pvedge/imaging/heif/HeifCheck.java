package org.pvedge.imaging.heif;

import static org.pvedge.imaging.heif.Boxes.number;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.pvedge.errors.PhotoException;

/**
 * Proves that every tile of a HEIC or AVIF photo is there, as {@code pvedge/imaging/formats/heif.py} does. A
 * phone decodes tiles as video, and a video decoder paints over what is lost.
 */
public final class HeifCheck {
    private static final Set<String> CODED_KINDS = Set.of("hvc1", "av01");
    private static final int BLANK_SECTOR_BYTES = 512;

    private record Span(long start, long stop) {}

    private HeifCheck() {}

    public static void verify(ByteBuffer file) throws PhotoException {
        try {
            ByteBuffer meta = Boxes.meta(file);
            List<Span> spans = spans(Boxes.child(meta, "iloc"), codedItems(meta));
            spans.sort(Comparator.comparingLong(Span::start));
            long checked = 0;
            for (Span span : spans) {
                if (span.stop > file.limit()) {
                    throw PhotoException.damaged("the file ends inside its pixels");
                }
                checkNotBlank(file, Math.max(span.start, checked), span.stop);
                checked = Math.max(checked, span.stop);
            }
        } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException error) {
            throw PhotoException.damaged("its list of tiles is broken");
        }
    }

    private static void checkNotBlank(ByteBuffer file, long start, long stop) throws PhotoException {
        int zeros = 0;
        for (long at = start; at < stop; at++) {
            zeros = file.get((int) at) == 0 ? zeros + 1 : 0;
            if (zeros == BLANK_SECTOR_BYTES) {
                throw PhotoException.damaged("a stretch of its pixels is blank");
            }
        }
    }

    private static Set<Long> codedItems(ByteBuffer meta) {
        List<Boxes.Item> items = Boxes.items(meta);
        if (items.isEmpty()) {
            throw new IllegalArgumentException("no items");
        }
        return items.stream()
                .filter(item -> CODED_KINDS.contains(item.kind()))
                .map(Boxes.Item::number)
                .collect(Collectors.toSet());
    }

    /** The pieces of the file that those items are made of. */
    private static List<Span> spans(ByteBuffer iloc, Set<Long> items) {
        List<Span> spans = new ArrayList<>();
        int version = Boxes.version(iloc);
        number(iloc, 4); // That, and its flags.
        int sizes = iloc.getChar();
        int offsetBytes = sizes >> 12;
        int lengthBytes = sizes >> 8 & 0xF;
        int baseBytes = sizes >> 4 & 0xF;
        int indexBytes = version == 0 ? 0 : sizes & 0xF;
        int itemBytes = version == 2 ? 4 : 2;
        for (long left = number(iloc, itemBytes); left > 0 && lengthBytes > 0; left--) {
            boolean wanted = items.contains(number(iloc, itemBytes));
            boolean inTheFile = version == 0 || (iloc.getChar() & 0xF) == 0;
            number(iloc, 2); // Its data reference.
            long base = number(iloc, baseBytes);
            for (int pieces = iloc.getChar(); pieces > 0; pieces--) {
                number(iloc, indexBytes);
                long start = base + number(iloc, offsetBytes);
                long length = number(iloc, lengthBytes);
                if (wanted && inTheFile) {
                    spans.add(new Span(start, start + length));
                }
            }
        }
        return spans;
    }
}
