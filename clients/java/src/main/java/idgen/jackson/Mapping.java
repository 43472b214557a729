package idgen.jackson;

import idgen.PublicIds;
import java.util.ArrayList;
import java.util.List;

/** What {@link PublicId} means for one property, in terms of the plain values that JSON holds. */
final class Mapping {
    private final String prefix;
    private final PublicIds fromEnvironment;
    private final Class<?> type;

    /** Takes the property's class, and that of its elements if it has any. */
    Mapping(PublicId annotation, Class<?> type, Class<?> elementType) {
        if (type != long.class && type != Long.class && !(type == List.class && elementType == Long.class)) {
            throw new IllegalArgumentException("@PublicId needs a long, a Long or a List<Long>");
        }
        this.type = type;
        prefix = annotation.value();
        fromEnvironment = new PublicIds(prefix);
    }

    /** Returns the value of a property that is null or absent. */
    Object empty() {
        return type == long.class ? Long.valueOf(0) : null;
    }

    Object toJson(Object value, Object keys) {
        PublicIds codec = codec(keys);
        if (value instanceof List<?> ids) {
            return ids.stream().map(id -> id == null ? null : codec.encode((Long) id)).toList();
        }
        return codec.encode((Long) value);
    }

    /** Throws {@link IllegalArgumentException} for wrong JSON, and {@link IllegalStateException} for wrong keys. */
    Object fromJson(Object json, Object keys) {
        PublicIds codec = codec(keys);
        if (type != List.class) {
            return decode(codec, json);
        }
        if (!(json instanceof List<?> texts)) {
            throw new IllegalArgumentException("an array of public IDs is needed");
        }
        List<Long> ids = new ArrayList<>();
        texts.forEach(text -> ids.add(text == null ? null : decode(codec, text)));
        return ids;
    }

    private static Long decode(PublicIds codec, Object json) {
        return codec.decode(json instanceof String text ? text : "");
    }

    private PublicIds codec(Object keys) {
        if (keys instanceof List<?> list) {
            return new PublicIds(prefix, list.stream().map(String::valueOf).toList());
        }
        if (keys != null) {
            throw new IllegalStateException("the attribute " + PublicId.KEYS + " must be a List of keys");
        }
        return fromEnvironment;
    }
}
