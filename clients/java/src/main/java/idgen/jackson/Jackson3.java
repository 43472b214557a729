package idgen.jackson;

import com.fasterxml.jackson.annotation.JacksonAnnotationsInside;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.BeanProperty;
import tools.jackson.databind.DatabindContext;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.annotation.JsonDeserialize;
import tools.jackson.databind.annotation.JsonSerialize;

/** Connects {@link PublicId} to Jackson 3. It is public only so that Jackson can make its classes. */
@SuppressWarnings({"exports", "missing-explicit-ctor"})
public final class Jackson3 {
    private Jackson3() {
    }

    private static Mapping mappingOf(BeanProperty property, DatabindContext context) {
        JavaType type = property.getType();
        try {
            return new Mapping(property.getAnnotation(PublicId.class), type.getRawClass(),
                    type.containedTypeOrUnknown(0).getRawClass());
        } catch (IllegalArgumentException e) {
            return context.reportBadDefinition(type, property.getName() + ": " + e.getMessage());
        }
    }

    /** Apart from {@link PublicId}, so that a compiler that lacks this version of Jackson does not warn of them. */
    @JacksonAnnotationsInside
    @JsonSerialize(using = Writer.class)
    @JsonDeserialize(using = Reader.class)
    @Retention(RetentionPolicy.RUNTIME)
    public @interface Annotations {
    }

    /** Writes one property. */
    public static final class Writer extends ValueSerializer<Object> {
        private Mapping mapping;

        @Override
        public Writer createContextual(SerializationContext context, BeanProperty property) {
            Writer writer = new Writer();
            writer.mapping = mappingOf(property, context);
            return writer;
        }

        @Override
        public void serialize(Object value, JsonGenerator out, SerializationContext context) {
            try {
                context.writeValue(out, mapping.toJson(value, context.getAttribute(PublicId.KEYS)));
            } catch (IllegalStateException e) {
                context.reportBadDefinition(Long.class, e.getMessage());
            }
        }
    }

    /** Reads one property. */
    public static final class Reader extends ValueDeserializer<Object> {
        private Mapping mapping;

        @Override
        public Reader createContextual(DeserializationContext context, BeanProperty property) {
            Reader reader = new Reader();
            reader.mapping = mappingOf(property, context);
            return reader;
        }

        @Override
        public Object deserialize(JsonParser in, DeserializationContext context) {
            try {
                return mapping.fromJson(context.readValue(in, Object.class), context.getAttribute(PublicId.KEYS));
            } catch (IllegalArgumentException e) {
                return context.reportInputMismatch(Long.class, "%s", e.getMessage());
            } catch (IllegalStateException e) {
                return context.reportBadDefinition(Long.class, e.getMessage());
            }
        }

        @Override
        public Object getNullValue(DeserializationContext context) {
            return mapping.empty();
        }
    }
}
