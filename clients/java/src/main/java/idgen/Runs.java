package idgen;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.PrimitiveIterator;

/** The numbers in one reply, kept as the daemon sent them: runs of first, length and step. */
final class Runs implements PrimitiveIterator.OfLong {
    private static final int RUN_BYTES = 16;

    private final ByteBuffer body;
    private final long last;
    private long value;
    private long step;
    private int leftInRun;

    /** Checks that the body holds 1 to {@code count} strictly rising values. */
    Runs(ByteBuffer body, int count) throws ProtocolException {
        if (!body.hasRemaining() || body.remaining() % RUN_BYTES != 0) {
            throw new ProtocolException(body.remaining() + " bytes are not a list of runs");
        }
        long total = 0;
        long highest = 0;
        for (ByteBuffer rest = body.duplicate(); rest.hasRemaining();) {
            long first = rest.getLong();
            long length = Integer.toUnsignedLong(rest.getInt());
            long end = first + (length - 1) * Integer.toUnsignedLong(rest.getInt());
            if (length == 0 || total + length > count) {
                throw new ProtocolException("a run is empty, or goes past the " + count + " values asked for");
            }
            if (length > 1 && !above(end, first) || total > 0 && !above(first, highest)) {
                throw new ProtocolException("the values from " + Long.toUnsignedString(first) + " on do not rise");
            }
            total += length;
            highest = end;
        }
        this.body = body;
        this.last = highest;
    }

    static boolean above(long id, long other) {
        return Long.compareUnsigned(id, other) > 0;
    }

    long first() {
        return body.getLong(0);
    }

    long last() {
        return last;
    }

    @Override
    public boolean hasNext() {
        return leftInRun > 0 || body.hasRemaining();
    }

    @Override
    public long nextLong() {
        if (leftInRun == 0) {
            value = body.getLong();
            leftInRun = body.getInt();
            step = Integer.toUnsignedLong(body.getInt());
        } else {
            value += step;
        }
        leftInRun--;
        return value;
    }
}
