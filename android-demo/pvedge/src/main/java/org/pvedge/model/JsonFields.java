package org.pvedge.model;

import android.util.JsonReader;
import android.util.JsonToken;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A JSON object whose fields have no defaults and are never coerced, as {@code org.json}'s are. It is streamed,
 * since most of a large manifest is of no use on a device.
 */
final class JsonFields {
    private static final int MAX_DEPTH = 16;

    private final Map<String, Object> fields = new HashMap<>();

    private JsonFields(JsonReader reader, Predicate<String> wanted, int depth) throws IOException {
        reader.beginObject();
        while (reader.hasNext()) {
            String key = reader.nextName();
            if (wanted.test(key)) {
                fields.put(key, value(reader, depth + 1));
            } else {
                reader.skipValue();
            }
        }
        reader.endObject();
    }

    /** Reads the top-level keys that are {@code wanted}, and skips the rest. */
    static JsonFields read(Reader text, Predicate<String> wanted) throws IOException {
        JsonReader reader = new JsonReader(text);
        if (reader.peek() != JsonToken.BEGIN_OBJECT) {
            throw new IOException("the manifest is not a JSON object");
        }
        return new JsonFields(reader, wanted, 0);
    }

    Set<String> keys() {
        return fields.keySet();
    }

    /** Whether the key is there, and is not null. */
    boolean has(String key) {
        return fields.get(key) != null;
    }

    boolean flag(String key) throws IOException {
        return checked(key, fields.get(key), Boolean.class);
    }

    JsonFields object(String key) throws IOException {
        return checked(key, fields.get(key), JsonFields.class);
    }

    String text(String key) throws IOException {
        return checked(key, fields.get(key), String.class);
    }

    double amount(String key) throws IOException {
        return number(key, 0, Double.MAX_VALUE);
    }

    double number(String key, double least, double most) throws IOException {
        double number = checked(key, fields.get(key), Double.class);
        if (!(least <= number && number <= most)) {
            throw invalid(key);
        }
        return number;
    }

    int integer(String key, int least, int most) throws IOException {
        double number = number(key, least, most);
        if (number != Math.rint(number)) {
            throw invalid(key);
        }
        return (int) number;
    }

    <T extends Enum<T>> T choice(String key, Class<T> type) throws IOException {
        for (T choice : type.getEnumConstants()) {
            if (choice.name().toLowerCase(Locale.ROOT).equals(text(key))) {
                return choice;
            }
        }
        throw invalid(key);
    }

    <T> List<T> list(String key, Class<T> type) throws IOException {
        List<T> items = new ArrayList<>();
        for (Object item : checked(key, fields.get(key), List.class)) {
            items.add(checked(key, item, type));
        }
        return List.copyOf(items);
    }

    private static <T> T checked(String key, Object value, Class<T> type) throws IOException {
        if (!type.isInstance(value)) {
            throw invalid(key);
        }
        return type.cast(value);
    }

    private static IOException invalid(String key) {
        return new IOException("`" + key + "` is missing or not valid");
    }

    private static Object value(JsonReader reader, int depth) throws IOException {
        if (depth > MAX_DEPTH) {
            throw new IOException("the manifest is nested too deeply");
        }
        return switch (reader.peek()) {
            case BEGIN_OBJECT -> new JsonFields(reader, key -> true, depth);
            case BEGIN_ARRAY -> array(reader, depth);
            case NUMBER -> reader.nextDouble();
            case BOOLEAN -> reader.nextBoolean();
            case STRING -> reader.nextString();
            default -> {
                reader.skipValue();
                yield null;
            }
        };
    }

    private static List<Object> array(JsonReader reader, int depth) throws IOException {
        List<Object> items = new ArrayList<>();
        reader.beginArray();
        while (reader.hasNext()) {
            items.add(value(reader, depth + 1));
        }
        reader.endArray();
        return items;
    }
}
