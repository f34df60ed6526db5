package org.pvedge.imaging.heif;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.pvedge.imaging.Bytes;

/** The boxes of the container that HEIC and AVIF share, as {@code pvedge/imaging/formats/heif.py} reads them. */
final class Boxes {
    /** Far more than the tiles of the largest photo. Each takes some of the small Java heap. */
    private static final int MAX_BOXES = 100_000;

    record Entry(String kind, ByteBuffer body) {}

    record Item(long number, String kind, boolean hidden) {}

    private Boxes() {}

    /** Each box of a run. Phones append other data, so one that runs past the end is only cut short. */
    static List<Entry> of(ByteBuffer run) {
        List<Entry> boxes = new ArrayList<>();
        for (long start = 0; start + 8 <= run.limit(); ) {
            if (boxes.size() == MAX_BOXES) {
                throw new IllegalArgumentException("too many boxes");
            }
            long size = Bytes.unsigned(run, (int) start);
            // A size of 1 says that the real one follows the kind, and 0 that the box takes the rest.
            int header = size == 1 ? 16 : 8;
            size = size == 1 && start + header <= run.limit() ? run.getLong((int) start + 8) : size;
            size = size <= 0 ? run.limit() : Math.min(size, run.limit());
            boxes.add(new Entry(Bytes.text(run, (int) start + 4, 4), Bytes.part(run, start + header, start + size)));
            start += Math.max(size, header);
        }
        return boxes;
    }

    /** The bodies of the boxes of one kind. */
    static List<ByteBuffer> children(ByteBuffer run, String wanted) {
        return of(run).stream()
                .filter(box -> box.kind.equals(wanted))
                .map(Entry::body)
                .collect(Collectors.toList());
    }

    /** The body of the first box at that path, or an empty one. */
    static ByteBuffer child(ByteBuffer run, String... path) {
        for (String wanted : path) {
            run = children(run, wanted).stream().findFirst().orElse(ByteBuffer.allocate(0));
        }
        return run;
    }

    /** The boxes that describe a file's items. */
    static ByteBuffer meta(ByteBuffer file) {
        return Bytes.from(child(file, "meta"), 4);
    }

    static List<Item> items(ByteBuffer meta) {
        List<Item> items = new ArrayList<>();
        ByteBuffer iinf = child(meta, "iinf");
        for (ByteBuffer entry : children(Bytes.from(iinf, version(iinf) == 0 ? 6 : 8), "infe")) {
            if (version(entry) >= 2) {
                int numberBytes = version(entry) == 2 ? 2 : 4;
                long number = number(Bytes.from(entry, 4), numberBytes);
                items.add(new Item(number, Bytes.text(entry, 6 + numberBytes, 4), (entry.get(3) & 1) != 0));
            }
        }
        return items;
    }

    /** The first byte of a body that starts with a version and flags; 0 for an empty one. */
    static int version(ByteBuffer body) {
        return body.limit() == 0 ? 0 : body.get(0) & 0xFF;
    }

    /** Reads the next bytes as one number. */
    static long number(ByteBuffer body, int sizeBytes) {
        long number = 0;
        for (int i = 0; i < sizeBytes; i++) {
            number = number << Byte.SIZE | body.get() & 0xFF;
        }
        return number;
    }
}
