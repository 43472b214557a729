package idgen;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import idgen.IdgenException.Code;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeoutException;

/**
 * The IDs of one client, which all rise together: those of its batch, of its lane, and straight from the daemon. The
 * monitor guards every field. It is never held while waiting, so a slow call holds up neither the batch nor the lane.
 * Times in nanoseconds are values of {@link System#nanoTime}.
 */
final class Ids {
    private static final long REST_NANOS = MILLISECONDS.toNanos(100);
    private static final long TICK_WAIT_NANOS = MILLISECONDS.toNanos(1);
    private static final long MAX_BACK_MILLIS = 10;
    /** Two milliseconds of a host's capacity: more would only add to what is dropped when a burst ends. */
    private static final int MAX_BATCH = 16_384;
    /** A client that uses up larger batches is busy: a lane's ID would skip the ticks that its next batch can use. */
    private static final int BUSY_BATCH = 8;

    private final Session session;
    private final LaneKeeper keeper;
    private final long maxAgeNanos;
    /** Made once, since linking a method reference at its first use takes time, and can fail on a full stack. */
    private final Link.Attempt<Long> refill = this::refill;
    /** The highest ID that was received or worked out, or 0. It alone keeps a lane's ID from coming again. */
    private long last;
    private boolean hasLast;
    private Runs batch;
    /** How many IDs were asked for. */
    private int batchSize;
    private long batchArrivedNanos;
    /** Whether there may be a batch and a lane. */
    private boolean looksAhead;
    /** How far the lane looks back: not at all until the first burst. */
    private long backMillis;
    /** Until then, a call that has a lane leaves the daemon alone. */
    private long restUntilNanos = System.nanoTime();

    Ids(Session session, LaneKeeper keeper, long maxAgeNanos) {
        this.session = session;
        this.keeper = keeper;
        this.maxAgeNanos = maxAgeNanos;
        looksAhead = maxAgeNanos > 0;
    }

    /** While there is a lane, this never waits long for the daemon: the next tick brings more IDs. */
    long next() {
        Session.Call call = null;
        while (true) {
            boolean hasLane;
            boolean resting;
            synchronized (this) {
                long nowNanos = System.nanoTime();
                boolean fresh = batch != null && keepsBatch(nowNanos);
                if (fresh && batch.hasNext()) {
                    return batch.nextLong();
                }
                long nowMillis = looksAhead ? keeper.keep(nowNanos, last) : 0;
                Lane lane = keeper.lane();
                resting = nowNanos - restUntilNanos < 0;
                boolean triesLane = resting || !fresh || batchSize <= BUSY_BATCH;
                long id = triesLane ? lane.id(nowMillis, last, backMillis) : Lane.NO_ID;
                if (id != Lane.NO_ID) {
                    last = id;
                    hasLast = true;
                    return id;
                }
                hasLane = nowMillis < lane.endMillis();
                if (triesLane && hasLane && nowMillis >= lane.startMillis()) {
                    backMillis = Math.min(NANOSECONDS.toMillis(maxAgeNanos), MAX_BACK_MILLIS);
                }
            }
            if (call == null) {
                call = session.newCall();
            }
            if (!hasLane) {
                return call.run(refill);
            }
            call.checkDeadline();
            if (resting) {
                call.pause(TICK_WAIT_NANOS);
                continue;
            }
            Optional<Long> fetched = call.runQuickly(refill);
            if (fetched.isPresent()) {
                return fetched.get();
            }
            synchronized (this) {
                restUntilNanos = System.nanoTime() + REST_NANOS;
            }
        }
    }

    /** Gets IDs straight from the daemon, and drops what is left of the batch, which is below them. */
    Runs fetch(Link link, int count, OptionalLong after, long deadline) throws TimeoutException, InterruptedException {
        Runs runs = request(link, count, after, deadline);
        synchronized (this) {
            batch = null;
            raiseLast(runs.last());
        }
        return runs;
    }

    synchronized void close() {
        looksAhead = false;
        batch = null;
        keeper.giveUp(last);
    }

    /** Drops the batch if it is stale. */
    private boolean keepsBatch(long nowNanos) {
        if (nowNanos - batchArrivedNanos >= maxAgeNanos) {
            batch = null;
        }
        return batch != null;
    }

    private long refill(Link link, long deadline) throws TimeoutException, InterruptedException {
        int size;
        synchronized (this) {
            // Another thread may have fetched a batch while this one waited for its turn.
            boolean fresh = keepsBatch(System.nanoTime());
            if (fresh && batch.hasNext()) {
                return batch.nextLong();
            }
            size = fresh ? Math.min(2 * batchSize, MAX_BATCH) : 1;
        }
        Runs runs = request(link, size, OptionalLong.empty(), deadline);
        // The caller gets the first ID, however old it is by now.
        long id = runs.nextLong();
        synchronized (this) {
            // The lane may have given another thread a higher ID meanwhile.
            if (hasLast && !Runs.above(id, last)) {
                runs.skipRest();
            }
            raiseLast(runs.last());
            batchArrivedNanos = System.nanoTime();
            batch = looksAhead ? runs : null;
            batchSize = size;
        }
        return id;
    }

    private Runs request(Link link, int count, OptionalLong after, long deadline)
            throws TimeoutException, InterruptedException {
        OptionalLong own;
        synchronized (this) {
            own = hasLast ? OptionalLong.of(last) : OptionalLong.empty();
        }
        // The daemon knows only of the IDs that it has sent on this connection.
        boolean sendsOwn = Runs.above(own, link.highestId()) && Runs.above(own, after);
        try {
            return link.requestIds(count, sendsOwn ? own : after, deadline);
        } catch (IdgenException e) {
            // A daemon with an earlier clock still issues unique IDs, which beat having none.
            if (e.code() == Code.CLOCK && sendsOwn) {
                forgetLast();
            }
            throw e;
        }
    }

    private void raiseLast(long id) {
        last = Runs.above(id, last) ? id : last;
        hasLast = true;
    }

    private synchronized void forgetLast() {
        keeper.giveUp(last);
        last = 0;
        hasLast = false;
    }
}
