package idgen;

import static idgen.PublicIdsTest.KEY;
import static idgen.PublicIdsTest.OLD_KEY;
import static idgen.PublicIdsTest.OLD_USER_1;
import static idgen.PublicIdsTest.ORDER_1;
import static idgen.PublicIdsTest.USER_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import idgen.jackson.PublicId;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.json.JsonMapper;

class JacksonTest {
    private static final ObjectMapper MAPPER_2 = new ObjectMapper();
    private static final JsonMapper MAPPER_3 = new JsonMapper();

    @ParameterizedTest
    @EnumSource
    void aRecordHasPublicIds(Jackson jackson) throws IOException {
        Order order = new Order(1, 1L, List.of(1L, 1L));
        String json = "{'id':'%s','owner':'%s','readers':['%2$s','%2$s']}".formatted(ORDER_1, USER_1);
        assertEquals(json, jackson.write(order, null));
        assertEquals(order, jackson.read(json, Order.class, null));
        assertEquals(new Order(0, null, null), jackson.read("{'owner':null}", Order.class, null));
    }

    @ParameterizedTest
    @EnumSource
    void aClassHasThemWithTheMappersKeys(Jackson jackson) throws IOException {
        User user = jackson.read("{'id':'" + USER_1 + "'}", User.class, List.of(OLD_KEY, KEY));
        assertEquals(1, user.id);
        assertEquals("{'id':'" + OLD_USER_1 + "'}", jackson.write(user, List.of(OLD_KEY, KEY)));
    }

    @ParameterizedTest
    @EnumSource
    void aWrongOrForgedOneIsTheSendersFault(Jackson jackson) {
        String forged = "'" + USER_1.replace("e2", "e3") + "'";
        for (String wrong : List.of(forged, "'" + ORDER_1 + "'", "1", "'1'", "''", "'%s'", "{}", "true")) {
            fails("MismatchedInputException", () -> jackson.read("{'owner':" + wrong + "}", Order.class, null));
            fails("MismatchedInputException", () -> jackson.read("{'readers':[" + wrong + "]}", Order.class, null));
            fails("MismatchedInputException", () -> jackson.read("{'readers':" + wrong + "}", Order.class, null));
        }
    }

    @ParameterizedTest
    @EnumSource
    void aBadKeyOrTypeIsTheProgramsFault(Jackson jackson) {
        for (Object keys : List.of(List.of(), List.of(OLD_KEY + "0"), OLD_KEY)) {
            fails("InvalidDefinitionException", () -> jackson.read("{'id':'nonsense'}", User.class, keys));
            fails("InvalidDefinitionException", () -> jackson.write(new User(), keys));
        }
        fails("InvalidDefinitionException", () -> jackson.write(new Narrow(1), null));
        fails("InvalidDefinitionException", () -> jackson.read("{}", Narrow.class, null));
    }

    @ParameterizedTest
    @EnumSource
    void eitherVersionIsEnough(Jackson jackson) throws Exception {
        boolean two = jackson == Jackson.TWO;
        List<Class<?>> present = List.of(PublicId.class, User.class, JsonProperty.class,
                two ? ObjectMapper.class : JsonMapper.class,
                two ? com.fasterxml.jackson.core.JsonParser.class : tools.jackson.core.JsonParser.class);
        URL[] path = present.stream().map(c -> c.getProtectionDomain().getCodeSource().getLocation())
                .toArray(URL[]::new);
        try (URLClassLoader alone = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
            Class<?> type = alone.loadClass(present.get(3).getName());
            Object mapper = type.getConstructor().newInstance();
            String json = "{\"id\":\"" + USER_1 + "\"}";
            Object user = type.getMethod("readValue", String.class, Class.class)
                    .invoke(mapper, json, alone.loadClass(User.class.getName()));
            assertEquals(json, type.getMethod("writeValueAsString", Object.class).invoke(mapper, user));
        }
    }

    private static void fails(String type, Executable call) {
        Exception failure = assertThrows(Exception.class, call);
        assertEquals(type, failure.getClass().getSimpleName(), failure::toString);
        assertFalse(failure.toString().contains(OLD_KEY));
    }

    /** Both take and give JSON with single quotes. */
    enum Jackson {
        TWO, THREE;

        String write(Object value, Object keys) throws IOException {
            String json = this == TWO
                    ? MAPPER_2.writer().withAttribute(PublicId.KEYS, keys).writeValueAsString(value)
                    : MAPPER_3.writer().withAttribute(PublicId.KEYS, keys).writeValueAsString(value);
            return json.replace('"', '\'');
        }

        <T> T read(String text, Class<T> type, Object keys) throws IOException {
            String json = text.replace('\'', '"');
            return this == TWO
                    ? MAPPER_2.readerFor(type).withAttribute(PublicId.KEYS, keys).readValue(json)
                    : MAPPER_3.readerFor(type).withAttribute(PublicId.KEYS, keys).readValue(json);
        }
    }

    record Order(@PublicId("order") long id, @PublicId("user") Long owner, @PublicId("user") List<Long> readers) {
    }

    record Narrow(@PublicId("user") int id) {
    }

    static final class User {
        @JsonProperty @PublicId("user") private long id;
    }
}
