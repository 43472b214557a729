package idgen;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import idgen.IdgenException.Code;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeoutException;

/**
 * The IDs of one client, which all rise together: those of its batch, of its lane, and straight from the daemon. The
 * monitor guards every field. It is never held while waiting, so a slow call holds up neither the batch nor the lane.
 */
final class Ids {
    private static final long REST_NANOS = MILLISECONDS.toNanos(100);
    private static final long TICK_WAIT_NANOS = MILLISECONDS.toNanos(1);

    private final Session session;
    private final Prefetch prefetch;
    private final LaneKeeper keeper;
    /** Made once, since linking a method reference at its first use takes time, and can fail on a full stack. */
    private final Link.Attempt<Long> refill = this::refill;
    private boolean usesLane;
    /** The highest ID that was received or worked out, or 0. It alone keeps a lane's ID from coming again. */
    private long last;
    private boolean hasLast;
    /** Until then, a call that has a lane leaves the daemon alone. */
    private long restUntilNanos = System.nanoTime();

    Ids(Session session, Prefetch prefetch, LaneKeeper keeper, boolean usesLane) {
        this.session = session;
        this.prefetch = prefetch;
        this.keeper = keeper;
        this.usesLane = usesLane;
    }

    /** While there is a lane, this never waits long for the daemon: the next tick brings more IDs. */
    long next() {
        Session.Call call = null;
        while (true) {
            boolean hasLane;
            boolean resting;
            synchronized (this) {
                long nowNanos = System.nanoTime();
                if (prefetch.hasFresh(nowNanos)) {
                    return prefetch.pop();
                }
                long nowMillis = usesLane ? keeper.keep(nowNanos, last) : 0;
                Lane lane = keeper.lane();
                hasLane = nowMillis < lane.endMillis();
                resting = nowNanos - restUntilNanos < 0;
                long id = resting || !prefetch.isBusy(nowNanos) ? lane.id(nowMillis, last) : Lane.NO_ID;
                if (id != Lane.NO_ID) {
                    last = id;
                    hasLast = true;
                    return id;
                }
            }
            if (call == null) {
                call = session.newCall(Op.IDS);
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
            rest();
        }
    }

    /** Gets IDs straight from the daemon, and drops what is left of the batch, which is below them. */
    Runs fetch(Link link, int count, OptionalLong after, long deadline) throws TimeoutException, InterruptedException {
        Runs runs = request(link, count, after, deadline);
        synchronized (this) {
            prefetch.drop();
            raiseLast(runs.last());
        }
        return runs;
    }

    synchronized void close() {
        usesLane = false;
        prefetch.close();
        keeper.giveUp(last);
    }

    private long refill(Link link, long deadline) throws TimeoutException, InterruptedException {
        int size;
        synchronized (this) {
            // Another thread may have fetched a batch while this one waited for its turn.
            long nowNanos = System.nanoTime();
            if (prefetch.hasFresh(nowNanos)) {
                return prefetch.pop();
            }
            size = prefetch.nextSize(nowNanos);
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
            prefetch.fill(runs, size);
        }
        return id;
    }

    private Runs request(Link link, int count, OptionalLong after, long deadline)
            throws TimeoutException, InterruptedException {
        OptionalLong own = lastId();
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

    private synchronized OptionalLong lastId() {
        return hasLast ? OptionalLong.of(last) : OptionalLong.empty();
    }

    private synchronized void raiseLast(long id) {
        last = Runs.above(id, last) ? id : last;
        hasLast = true;
    }

    private synchronized void forgetLast() {
        keeper.giveUp(last);
        last = 0;
        hasLast = false;
    }

    private synchronized void rest() {
        restUntilNanos = System.nanoTime() + REST_NANOS;
    }
}
