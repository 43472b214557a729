package idgen;

/** The batch of IDs behind {@link Client#next}. Times are values of {@link System#nanoTime}. Not thread-safe. */
final class Prefetch {
    /** Two milliseconds of a host's capacity: more would only add to what is dropped when a burst ends. */
    private static final int MAX_SIZE = 16_384;
    private static final int BUSY_ABOVE_SIZE = 8;

    private final long maxAgeNanos;
    private Runs batch;
    private int size;
    private long arrivedNanos;
    private boolean closed;

    Prefetch(long maxAgeNanos) {
        this.maxAgeNanos = maxAgeNanos;
    }

    boolean hasFresh(long nowNanos) {
        return isFresh(nowNanos) && batch.hasNext();
    }

    long pop() {
        return batch.nextLong();
    }

    /** Tells whether a lane's ID would cost more than it saves, by skipping the ticks that the next batch can use. */
    boolean isBusy(long nowNanos) {
        return size > BUSY_ABOVE_SIZE && isFresh(nowNanos);
    }

    /** Returns how many IDs to ask for, once none is left to hand out. */
    int nextSize(long nowNanos) {
        return isFresh(nowNanos) ? Math.min(2 * size, MAX_SIZE) : 1;
    }

    void fill(Runs runs, int requested) {
        arrivedNanos = System.nanoTime();
        batch = closed ? null : runs;
        size = requested;
    }

    void drop() {
        batch = null;
    }

    void close() {
        closed = true;
        batch = null;
    }

    private boolean isFresh(long nowNanos) {
        return batch != null && nowNanos - arrivedNanos < maxAgeNanos;
    }
}
