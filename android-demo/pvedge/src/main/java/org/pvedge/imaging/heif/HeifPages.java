package org.pvedge.imaging.heif;

import static org.pvedge.imaging.heif.Boxes.child;
import static org.pvedge.imaging.heif.Boxes.number;

import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import java.util.TreeSet;
import org.pvedge.imaging.Bytes;

/** How many pictures a HEIC or AVIF holds, as {@code pvedge/imaging/formats/heif.py} counts them. */
public final class HeifPages {
    private static final Set<String> PICTURES = Set.of("hvc1", "av01", "avc1", "vvc1", "jpeg", "j2k1", "unci");
    private static final Set<String> DERIVED_PICTURES = Set.of("grid", "iden", "iovl", "tmap");
    /** References from a thumbnail, or an alpha, depth or gain map. */
    private static final Set<String> COMPANIONS = Set.of("thmb", "auxl");

    private HeifPages() {}

    public static long count(ByteBuffer file) {
        return Math.max(1, Math.max(countItems(Boxes.meta(file)), countFrames(child(file, "moov"))));
    }

    private static int countItems(ByteBuffer meta) {
        Set<Long> shown = new HashSet<>();
        for (Boxes.Item item : Boxes.items(meta)) {
            if ((PICTURES.contains(item.kind()) || DERIVED_PICTURES.contains(item.kind())) && !item.hidden()) {
                shown.add(item.number());
            }
        }
        shown.removeAll(partsAndCompanions(child(meta, "iref")));
        int stereoPairs = 0;
        for (Boxes.Entry group : Boxes.of(child(meta, "grpl"))) {
            TreeSet<Long> members = members(group.body());
            members.retainAll(shown);
            switch (group.kind()) {
                case "altr", "pymd" -> { // One picture in several codings or sizes.
                    members.pollFirst();
                    shown.removeAll(members);
                }
                case "ster" -> { // An iPhone's spatial photo has the pair beside its ordinary picture.
                    shown.removeAll(members);
                    stereoPairs++;
                }
                default -> {}
            }
        }
        return Math.max(shown.size(), stereoPairs);
    }

    private static Set<Long> partsAndCompanions(ByteBuffer iref) {
        Set<Long> items = new HashSet<>();
        int numberBytes = Boxes.version(iref) == 0 ? 2 : 4;
        for (Boxes.Entry reference : Boxes.of(Bytes.from(iref, 4))) {
            long source = number(reference.body(), numberBytes);
            if (COMPANIONS.contains(reference.kind())) {
                items.add(source);
            } else if (reference.kind().equals("dimg") || reference.kind().equals("base")) {
                // Tiles, and whatever else a picture is made from.
                for (long left = number(reference.body(), 2); left > 0; left--) {
                    items.add(number(reference.body(), numberBytes));
                }
            }
        }
        return items;
    }

    private static TreeSet<Long> members(ByteBuffer group) {
        TreeSet<Long> members = new TreeSet<>();
        for (ByteBuffer rest = Bytes.part(group, 12, 12 + 4 * length(group)); rest.hasRemaining(); ) {
            members.add(number(rest, 4));
        }
        return members;
    }

    /** A motion photo's video is not among them: it lies in a box of its own. */
    private static long countFrames(ByteBuffer moov) {
        long frames = 0;
        for (ByteBuffer track : Boxes.children(moov, "trak")) {
            boolean isCompanion = COMPANIONS.stream()
                    .anyMatch(kind -> child(track, "tref", kind).hasRemaining());
            String handler = Bytes.text(child(track, "mdia", "hdlr"), 8, 4);
            if ((handler.equals("pict") || handler.equals("vide")) && !isCompanion) {
                ByteBuffer table = child(track, "mdia", "minf", "stbl");
                ByteBuffer sizes = child(table, "stsz");
                frames += length(sizes.hasRemaining() ? sizes : child(table, "stz2"));
            }
        }
        return frames;
    }

    /** A group and a table of sizes both say in their third word how long they are. */
    private static long length(ByteBuffer body) {
        ByteBuffer word = Bytes.part(body, 8, 12);
        return number(word, word.limit());
    }
}
