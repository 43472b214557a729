package idgen;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import idgen.IdgenException.Code;
import idgen.testing.Fake;
import java.nio.file.Files;
import java.time.Instant;
import java.util.Arrays;
import java.util.Set;
import org.junit.jupiter.api.Test;

class FakeTest {
    @Test
    void idsRiseAndCarryThePresentTime() {
        for (String name : new String[] {"thread", "js53", "sonyflake", "compact56"}) {
            Layout layout = Layout.parse(name);
            try (Fake fake = new Fake(layout); Client prefetching = Client.builder().socket(fake.socket()).build()) {
                Instant before = Instant.now().minus(layout.tick());
                long first = fake.client().next();
                Instant time = fake.client().decode(first).time();
                assertTrue(!time.isBefore(before) && !time.isAfter(Instant.now()), name);

                long[] more = prefetching.take(10_000);
                assertArrayEquals(Arrays.stream(more).sorted().distinct().toArray(), more);
                assertTrue(first < more[0] && more[9_999] < prefetching.next());
                long ahead = layout.bounds(time, time.plusSeconds(3600)).highest();
                assertTrue(fake.client().after(ahead) > ahead);
            }
        }
    }

    @Test
    void everyCallIsServed() {
        try (Fake fake = new Fake(Layout.parse("instagram"))) {
            Client client = fake.client();
            assertArrayEquals(new long[] {1, 2}, client.sequence("orders", 2));
            assertEquals(1, client.nextInScope("orders", "eu"));
            assertEquals(3, client.nextInSequence("orders"));
            assertEquals(7, client.decode(client.nextInShard(7)).fields().get("shard"));
            assertEquals(5000, Set.copyOf(client.keys("links", 5000)).size());
            assertEquals(4, client.nextUuid4().version());
            assertEquals(2, client.nextUuid4().variant());
            assertEquals(7, client.nextUuid7().version());
            assertTrue(client.nextObjectId().matches("[0-9a-f]{24}"));
            assertTrue(client.nextToken(128, "digits").matches("[0-9]{128}"));
            assertTrue(client.nextToken().matches("[0-9A-Za-z]{32}"));
            assertEquals(Code.NOT_FOUND, assertThrows(IdgenException.class, () -> client.nextInShard(8192)).code());
        }
    }

    @Test
    void itFailsOnRequestAndLeavesNothingBehind() {
        Fake fake = new Fake();
        try (fake) {
            fake.fail(Code.EXHAUSTED);
            assertEquals(Code.EXHAUSTED, assertThrows(IdgenException.class, fake.client()::next).code());
            assertFalse(fake.client().info().ready());
            assertThrows(IllegalArgumentException.class, () -> fake.fail(Code.TIMEOUT));
            fake.recover();
            assertTrue(fake.client().next() > 0);
        }
        assertFalse(Files.exists(fake.socket().getParent()));
    }
}
