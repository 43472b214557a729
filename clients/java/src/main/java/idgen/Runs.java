package idgen;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.OptionalLong;
import java.util.PrimitiveIterator;

/** The numbers in one reply, kept as the daemon sent them: runs of first, length and step. */
final class Runs implements PrimitiveIterator.OfLong {
    private static final int RUN_BYTES = 16;

    private final ByteBuffer body;
    private final long last;
    private int nextRunAt;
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

    /** Compares unsigned. A rare call runs in the interpreter, where {@code compareUnsigned} costs two more calls. */
    static boolean above(long id, long other) {
        return id + Long.MIN_VALUE > other + Long.MIN_VALUE;
    }

    /** Any ID counts as above none. */
    static boolean above(OptionalLong id, OptionalLong other) {
        return id.isPresent() && (other.isEmpty() || above(id.getAsLong(), other.getAsLong()));
    }

    long first() {
        return body.getLong(0);
    }

    long last() {
        return last;
    }

    void skipRest() {
        nextRunAt = body.limit();
        leftInRun = 0;
    }

    @Override
    public boolean hasNext() {
        return leftInRun > 0 || nextRunAt < body.limit();
    }

    @Override
    public long nextLong() {
        if (leftInRun == 0) {
            // The position moves last, so that an error in one of these calls cannot leave it within a run.
            value = body.getLong(nextRunAt);
            step = Integer.toUnsignedLong(body.getInt(nextRunAt + 12));
            leftInRun = body.getInt(nextRunAt + 8);
            nextRunAt += RUN_BYTES;
        } else {
            value += step;
        }
        leftInRun--;
        return value;
    }
}
