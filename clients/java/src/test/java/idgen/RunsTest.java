package idgen;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigInteger;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class RunsTest {
    private static final long[] EDGES = {0, Long.MAX_VALUE, -1};
    private static final int[] STEPS = {0, 1, 2, Integer.MIN_VALUE, -1};

    /** Java has no unsigned numbers, so the arithmetic is checked against BigInteger wherever a sign could slip in. */
    @Test
    void acceptsExactlyTheValuesThatRiseWithin64Bits() throws ProtocolException {
        Random random = new Random(1);
        int accepted = 0;
        for (int trial = 0; trial < 2000; trial++) {
            ByteBuffer body = ByteBuffer.allocate(32);
            List<BigInteger> expected = new ArrayList<>();
            while (body.hasRemaining()) {
                long first = EDGES[random.nextInt(EDGES.length)] + random.nextInt(-4, 5);
                int length = random.nextInt(1, 4);
                int step = STEPS[random.nextInt(STEPS.length)];
                body.putLong(first).putInt(length).putInt(step);
                for (int i = 0; i < length; i++) {
                    expected.add(unsigned(first).add(unsigned(i * Integer.toUnsignedLong(step))));
                }
            }
            body.flip();
            if (expected.equals(expected.stream().filter(n -> n.bitLength() <= 64).distinct().sorted().toList())) {
                List<BigInteger> values = new ArrayList<>();
                new Runs(body, 6).forEachRemaining((long value) -> values.add(unsigned(value)));
                assertEquals(expected, values);
                accepted++;
            } else {
                assertThrows(ProtocolException.class, () -> new Runs(body, 6), expected::toString);
            }
        }
        assertTrue(accepted > 100 && accepted < 1900, "too one-sided: " + accepted);
    }

    private static BigInteger unsigned(long value) {
        return new BigInteger(Long.toUnsignedString(value));
    }
}
