package idgen;

/**
 * The batch of IDs behind {@link Client#next}. Its monitor is never held during I/O, so a slow call of another kind
 * does not hold up these IDs. Callers hold the monitor from {@link #hasFresh} to {@link #pop} or {@link #nextSize}.
 */
final class Prefetch {
    /** Two milliseconds of a host's capacity: more would only add to what is dropped when a burst ends. */
    private static final int MAX_SIZE = 16_384;

    private final long maxAgeNanos;
    private Runs batch;
    private int size;
    private long arrivedNanos;
    private boolean closed;

    Prefetch(long maxAgeNanos) {
        this.maxAgeNanos = maxAgeNanos;
    }

    boolean hasFresh() {
        return isFresh() && batch.hasNext();
    }

    long pop() {
        return batch.nextLong();
    }

    /** Returns how many IDs to ask for, once none is left to hand out. */
    int nextSize() {
        return isFresh() ? Math.min(2 * size, MAX_SIZE) : 1;
    }

    /** Keeps a new batch and returns its first ID, which the caller gets however old it is by now. */
    synchronized long fill(Runs runs, int requested) {
        batch = closed ? null : runs;
        size = requested;
        arrivedNanos = System.nanoTime();
        return runs.nextLong();
    }

    synchronized void drop() {
        batch = null;
    }

    synchronized void close() {
        closed = true;
        drop();
    }

    private boolean isFresh() {
        return batch != null && System.nanoTime() - arrivedNanos < maxAgeNanos;
    }
}
