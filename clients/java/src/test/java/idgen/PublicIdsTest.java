package idgen;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import idgen.PublicIdException.Kind;
import java.io.File;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class PublicIdsTest {
    /** These two are also in IDGEN_PUBLIC_KEYS, which pom.xml sets. */
    static final String KEY = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
    static final String OLD_KEY = "6777664e873a122a279b29985b9c41c9d20cc4a8b5168ed5addd7b8e807fed74";
    static final String USER_1 = "user_3effpnk8s1mcewvtb7efwb58e2";
    static final String OLD_USER_1 = "user_0q60e0nsa3sy4a71tc942h2h9w";
    static final String ORDER_1 = "order_01sbqz4g0ngp3g8bxe72jnw0y4";

    private final PublicIds users = new PublicIds("user", List.of(KEY));

    @Test
    void theKnownAnswersHold() throws IOException {
        JsonNode answers = new ObjectMapper().readTree(new File("../../protocol/public-ids.json"));
        assertTrue(answers.size() >= 7);
        for (JsonNode answer : answers) {
            PublicIds codec = new PublicIds(answer.get("prefix").asText(), List.of(answer.get("key").asText()));
            long id = Long.parseUnsignedLong(answer.get("id").asText());
            assertEquals(answer.get("text").asText(), codec.encode(id));
            assertEquals(id, codec.decode(answer.get("text").asText()));
        }
    }

    @Test
    void decodingInvertsEncoding() {
        Random random = new Random(1);
        byte[] key = new byte[32];
        for (int trial = 0; trial < 1000; trial++) {
            random.nextBytes(key);
            String prefix = "a" + "_b".repeat(random.nextInt(32));
            PublicIds codec = new PublicIds(prefix, List.of(HexFormat.of().formatHex(key)));
            long id = random.nextLong() >> random.nextInt(64);
            assertEquals(id, codec.decode(codec.encode(id)));
        }
    }

    @Test
    void noChangeOfOneCharacterIsAccepted() {
        new Random(2).longs(3).mapToObj(users::encode).forEach(text -> {
            for (int at = 0; at < text.length(); at++) {
                kindOf(text.substring(0, at) + text.substring(at + 1));
                for (char other = 0; other < 128; other++) {
                    kindOf(text.substring(0, at + 1) + other + text.substring(at + 1));
                    if (other != text.charAt(at)) {
                        kindOf(text.substring(0, at) + other + text.substring(at + 1));
                    }
                }
            }
        });
    }

    @Test
    void eachFlawHasItsKind() {
        assertEquals(Kind.WRONG_PREFIX, kindOf(ORDER_1));
        assertEquals(Kind.WRONG_PREFIX, kindOf("user_" + USER_1));
        assertEquals(Kind.WRONG_TAG, kindOf(OLD_USER_1));
        assertEquals(Kind.WRONG_TAG, kindOf(ORDER_1.replace("order", "user")));
        for (String text : List.of("", "1", "user_", USER_1.substring(5), USER_1 + "\n", USER_1.replace("_3", "_b"),
                USER_1.replace("ff", "FF"), USER_1.replace("user", "USER"), USER_1.replace('3', '\uff13'))) {
            assertEquals(Kind.MALFORMED, kindOf(text), text);
        }
    }

    @Test
    void theFirstKeyOfTheVariableEncodesAndAllDecode() {
        PublicIds rotated = new PublicIds("user");
        assertEquals(USER_1, rotated.encode(rotated.decode(OLD_USER_1)));
    }

    @Test
    void aBadKeyOrPrefixIsRefusedWithoutBeingShown() {
        assertThrows(IllegalStateException.class, () -> new PublicIds("user", List.of()));
        for (String key : List.of(OLD_KEY.substring(1), OLD_KEY + "0", OLD_KEY.replace('f', 'g'))) {
            Exception e = assertThrows(IllegalStateException.class, () -> new PublicIds("user", List.of(KEY, key)));
            assertTrue(e.getMessage().startsWith("key 2 of") && !e.getMessage().contains("664e"), e.getMessage());
        }
        for (String prefix : List.of("", "User", "_user", "user_", "user1", "a".repeat(64), OLD_KEY)) {
            assertFalse(assertThrows(IllegalArgumentException.class, () -> new PublicIds(prefix)).toString()
                    .contains("664e"));
        }
    }

    private Kind kindOf(String text) {
        return assertThrows(PublicIdException.class, () -> users.decode(text), text).kind();
    }
}
