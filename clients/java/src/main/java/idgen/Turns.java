package idgen;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;

/**
 * The right to use a connection. Threads get it in order of arrival, so that a busy one cannot keep another waiting
 * past its deadline.
 *
 * <p>A {@code ReentrantLock} stays locked for good if a {@link StackOverflowError} is thrown while it is being taken or
 * released. Here a turn ends with one store to a field, which needs no stack.
 */
final class Turns {
    /** A waiter looks again this often, since an error may have kept the thread ahead from waking it. */
    private static final long RECHECK_NANOS = MILLISECONDS.toNanos(20);

    private Ticket last;

    /** Runs {@code work} once all earlier callers are done. The deadline is a value of {@link System#nanoTime}. */
    <T> T run(long deadline, Work<T> work) throws InterruptedException, TimeoutException {
        Ticket ticket = new Ticket();
        try {
            join(ticket);
            await(ticket, deadline);
            return work.run();
        } finally {
            ticket.done = true;
            LockSupport.unpark(ticket.waiter);
        }
    }

    private synchronized void join(Ticket ticket) {
        ticket.ahead = last;
        last = ticket;
    }

    private void await(Ticket ticket, long deadline) throws InterruptedException, TimeoutException {
        while (true) {
            // One that gave up waiting leaves its place in the queue to the one behind it.
            while (ticket.ahead != null && ticket.ahead.done) {
                ticket.ahead = ticket.ahead.ahead;
            }
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            long leftNanos = deadline - System.nanoTime();
            if (leftNanos <= 0) {
                throw new TimeoutException();
            }
            if (ticket.ahead == null) {
                return;
            }
            ticket.ahead.waiter = Thread.currentThread();
            if (!ticket.ahead.done) {
                LockSupport.parkNanos(this, Math.min(leftNanos, RECHECK_NANOS));
            }
        }
    }

    @FunctionalInterface
    interface Work<T> {
        T run() throws InterruptedException, TimeoutException;
    }

    private static final class Ticket {
        /** Written only by the ticket's own thread, and read by others only once it is done. */
        private Ticket ahead;
        private volatile Thread waiter;
        private volatile boolean done;
    }
}
