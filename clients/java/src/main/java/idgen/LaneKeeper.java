package idgen;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.function.LongSupplier;

/**
 * Gets a lane and has it extended, on a connection of its own, without ever waiting. A failure only closes that
 * connection: the lane stays valid. Times in nanoseconds are values of {@link System#nanoTime}. Not thread-safe.
 */
final class LaneKeeper {
    private static final long MILLISECOND = 1_000_000;
    private static final long FIRST_ASK_NANOS = 100 * MILLISECOND;
    private static final long RETRY_NANOS = 1000 * MILLISECOND;
    private static final long UNSUPPORTED_RETRY_NANOS = 60 * RETRY_NANOS;
    private static final short UNSUPPORTED_HEADER = (short) 0xD102;

    private final Path socket;
    private final LongSupplier wallMillis;
    private final long maxDriftNanos;
    private Lane lane = Lane.NONE;
    private SocketChannel channel;
    private boolean started;
    private boolean awaitsReply;
    private long firstCallNanos;
    private long askedNanos;
    private long askDueNanos;
    /** The wall clock minus the monotonic one. */
    private long skewNanos;

    LaneKeeper(Path socket, LongSupplier wallMillis, long maxAgeNanos) {
        this.socket = socket;
        this.wallMillis = wallMillis;
        maxDriftNanos = Math.max(maxAgeNanos, 2 * MILLISECOND);
    }

    Lane lane() {
        return lane;
    }

    /** Does what is due, and returns the wall clock in Unix milliseconds. */
    long keep(long calledNanos, long last) {
        long nowNanos = calledNanos;
        long nowMillis = wallMillis.getAsLong();
        if (!started) {
            firstCallNanos = nowNanos;
            askDueNanos = nowNanos + FIRST_ASK_NANOS;
            skewNanos = nowMillis * MILLISECOND - nowNanos;
            started = true;
        }
        if (hasStepped(nowNanos, nowMillis)) {
            // The thread may only have been paused between the two readings.
            nowNanos = System.nanoTime();
            nowMillis = wallMillis.getAsLong();
            if (hasStepped(nowNanos, nowMillis)) {
                giveUp(last);
                skewNanos = nowMillis * MILLISECOND - nowNanos;
                askDueNanos = nowNanos;
            }
        }
        if (awaitsReply) {
            receive(nowNanos);
        }
        if (!awaitsReply && nowNanos - askDueNanos >= 0) {
            ask(nowNanos, nowMillis);
        }
        return nowMillis;
    }

    /** Forgets the lane, and lets the daemon have what lies above {@code last}. */
    void giveUp(long last) {
        lane = Lane.NONE;
        if (channel != null) {
            use(open -> {
                Connection.send(open, Op.LANE.encode(1, ByteBuffer.allocate(8).putLong(last).array()));
                return Outcome.ENDED;
            });
        }
    }

    private boolean hasStepped(long nowNanos, long nowMillis) {
        long driftNanos = nowMillis * MILLISECOND - nowNanos - skewNanos;
        return driftNanos > maxDriftNanos || driftNanos < -maxDriftNanos;
    }

    private void ask(long nowNanos, long nowMillis) {
        askedNanos = nowNanos;
        askDueNanos = nowNanos + RETRY_NANOS;
        long ageMillis = (nowNanos - firstCallNanos) / MILLISECOND;
        ByteBuffer request = Op.LANE.encode(1, ByteBuffer.allocate(16).putLong(nowMillis).putLong(ageMillis).array());
        use(open -> {
            Connection.send(open, request);
            return Outcome.AWAITS_REPLY;
        });
    }

    private void receive(long nowNanos) {
        askDueNanos = nowNanos + RETRY_NANOS;
        use(open -> {
            ByteBuffer reply = ByteBuffer.allocate(Lane.REPLY_BYTES + 1);
            if (open.read(reply) == 0) {
                return Outcome.AWAITS_REPLY;
            }
            if (reply.getShort(0) == UNSUPPORTED_HEADER) {
                askDueNanos = nowNanos + UNSUPPORTED_RETRY_NANOS;
            }
            Lane granted = Lane.parse(reply.flip());
            if (granted == Lane.NONE) {
                return Outcome.ENDED;
            }
            lane = granted;
            askDueNanos = askedNanos + granted.renewMillis() * MILLISECOND;
            return Outcome.IDLE;
        });
    }

    /** The channel is taken out, and put back only after a step that went well: even an error cannot leave it. */
    private void use(Step step) {
        SocketChannel open = channel;
        channel = null;
        awaitsReply = false;
        try {
            if (open == null) {
                open = Connection.dial(socket);
            }
            Outcome outcome = step.run(open);
            channel = outcome == Outcome.ENDED ? null : open;
            awaitsReply = outcome == Outcome.AWAITS_REPLY;
        } catch (IOException ignored) {
            // The next ask is already set to be due.
        } finally {
            if (channel == null && open != null) {
                Connection.closeQuietly(open);
            }
        }
    }

    private enum Outcome { AWAITS_REPLY, IDLE, ENDED }

    private interface Step {
        Outcome run(SocketChannel open) throws IOException;
    }
}
