package idgen.jackson;

import com.fasterxml.jackson.annotation.JacksonAnnotationsInside;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.BeanProperty;
import com.fasterxml.jackson.databind.DatabindContext;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import com.fasterxml.jackson.databind.annotation.JsonSerialize;
import com.fasterxml.jackson.databind.deser.ContextualDeserializer;
import com.fasterxml.jackson.databind.ser.ContextualSerializer;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Connects {@link PublicId} to Jackson 2. It is public only so that Jackson can make its classes. */
@SuppressWarnings({"exports", "missing-explicit-ctor"})
public final class Jackson2 {
    private Jackson2() {
    }

    private static Mapping mappingOf(BeanProperty property, DatabindContext context) throws JsonMappingException {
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
    public static final class Writer extends JsonSerializer<Object> implements ContextualSerializer {
        private Mapping mapping;

        @Override
        public Writer createContextual(SerializerProvider context, BeanProperty property) throws JsonMappingException {
            Writer writer = new Writer();
            writer.mapping = mappingOf(property, context);
            return writer;
        }

        @Override
        public void serialize(Object value, JsonGenerator out, SerializerProvider context) throws IOException {
            try {
                context.defaultSerializeValue(mapping.toJson(value, context.getAttribute(PublicId.KEYS)), out);
            } catch (IllegalStateException e) {
                context.reportBadDefinition(Long.class, e.getMessage());
            }
        }
    }

    /** Reads one property. */
    public static final class Reader extends JsonDeserializer<Object> implements ContextualDeserializer {
        private Mapping mapping;

        @Override
        public Reader createContextual(DeserializationContext context, BeanProperty property)
                throws JsonMappingException {
            Reader reader = new Reader();
            reader.mapping = mappingOf(property, context);
            return reader;
        }

        @Override
        public Object deserialize(JsonParser in, DeserializationContext context) throws IOException {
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
