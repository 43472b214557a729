package idgen;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class RandomValuesTest {
    @Test
    void objectIdsChangeTheirRandomBytesOnceASecondsCountersAreUsed() {
        RandomValues values = new RandomValues(() -> 0x1234_5678L * 1000);
        String first = values.objectId();
        String last = first;
        for (int i = 1; i < 1 << 24; i++) {
            last = values.objectId();
        }
        assertEquals(first.substring(0, 18), last.substring(0, 18));
        String next = values.objectId();
        assertEquals("12345678" + first.substring(18), next.substring(0, 8) + next.substring(18));
        assertNotEquals(first, next);
    }

    @Test
    void aBadAlphabetIsABadRequestAsFromTheDaemon() {
        try (Client client = new Client()) {
            IdgenException failure = assertThrows(IdgenException.class, () -> client.nextToken(32, "runes"));
            assertEquals(IdgenException.Code.BAD_REQUEST, failure.code());
            assertEquals(OptionalInt.of(1), failure.status());
            assertThrows(IllegalArgumentException.class, () -> client.nextToken(15, "digits"));
        }
    }
}
