package idgen;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import idgen.IdgenException.Code;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The conversation with the daemon: which connection a call uses, its deadline, its retries, and failing fast. */
final class Session {
    private static final long FIRST_PAUSE_NANOS = MILLISECONDS.toNanos(1);
    private static final long MAX_PAUSE_NANOS = MILLISECONDS.toNanos(100);
    private static final long QUICK_ATTEMPT_NANOS = MILLISECONDS.toNanos(20);
    private static final long NO_RETRY = -1;

    private final Path socket;
    private final CallTimeout timeout;
    private final Link main;
    /** For the calls that may wait for the store, so that IDs never queue behind them. */
    private final List<Link> counterLinks;
    private final Counters counters = new Counters();
    private final AtomicLong replies = new AtomicLong();
    /** The daemon counts as down until {@link #replies} reaches this. */
    private final AtomicLong downUntil = new AtomicLong();

    Session(Path socket, CallTimeout timeout) {
        this.socket = socket;
        this.timeout = timeout;
        main = new Link(socket, replies::incrementAndGet);
        counterLinks = Stream.generate(() -> new Link(socket, replies::incrementAndGet)).limit(Counters.LINKS).toList();
    }

    Call newCall() {
        checkOpen();
        return new Call(null, timeout.nanos());
    }

    /** Starts a call for a sequence or a pool. Unlike another, it must be closed. */
    Call newCall(Op op, String name) {
        checkOpen();
        return new Call(counters.join(op + " " + name), timeout.nanos());
    }

    void checkOpen() {
        main.checkOpen();
    }

    void close() {
        main.close();
        counterLinks.forEach(Link::close);
    }

    /**
     * The one rule for trying again. From a failure and the pause before it, which is {@link #NO_RETRY} for the first
     * in a row, it gives the pause before the next attempt, or {@link #NO_RETRY}.
     */
    private static long nextPause(IdgenException failure, long previousNanos, boolean quick, boolean counterFails) {
        if (!failure.isRetryable() || counterFails && failure.code() == Code.STORE) {
            return NO_RETRY;
        }
        // An idle connection that a restart has ended is the usual case, so the first redial is at once.
        if (failure.code() == Code.CONNECTION && previousNanos == NO_RETRY) {
            return 0;
        }
        return quick ? NO_RETRY : Math.min(Math.max(2 * previousNanos, FIRST_PAUSE_NANOS), MAX_PAUSE_NANOS);
    }

    private boolean isDown() {
        return replies.get() < downUntil.get();
    }

    private static IdgenException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new IdgenException(Code.INTERRUPTED, "interrupted while waiting for the daemon", cause);
    }

    /** One call by a user: any number of requests under one deadline. */
    final class Call implements AutoCloseable {
        /** Null unless the call is for a counter. */
        private final Counters.Use counter;
        private final Link link;
        private final long deadline;
        private final long repliesBefore = replies.get();
        private IdgenException latestFailure;

        private Call(Counters.Use counter, long limitNanos) {
            this.counter = counter;
            link = counter == null ? main : counterLinks.get(counter.link());
            deadline = System.nanoTime() + limitNanos;
        }

        /** Runs an attempt in its turn, and again while it fails in a way that is worth a retry. */
        <T> T run(Link.Attempt<T> attempt) {
            timeout.checkValid();
            if (isDown()) {
                probe();
            }
            return retry(attempt, deadline, false).orElseThrow(this::expire);
        }

        /** Makes one quick attempt. There is no value if that times out, or fails in a way that is worth a retry. */
        <T> Optional<T> runQuickly(Link.Attempt<T> attempt) {
            return retry(attempt, System.nanoTime() + Math.min(QUICK_ATTEMPT_NANOS, leftNanos()), true);
        }

        /** Sleeps for the given time, or until the deadline. */
        void pause(long nanos) {
            try {
                NANOSECONDS.sleep(Math.min(nanos, leftNanos()));
            } catch (InterruptedException e) {
                throw interrupted(e);
            }
        }

        void checkDeadline() {
            if (leftNanos() <= 0) {
                throw expire();
            }
        }

        @Override
        public void close() {
            if (counter != null) {
                counters.leave(counter);
            }
        }

        private <T> Optional<T> retry(Link.Attempt<T> attempt, long until, boolean quick) {
            long pauseNanos = NO_RETRY;
            while (true) {
                try {
                    T value = link.inTurn(until, attempt);
                    setFailing(false);
                    return Optional.of(value);
                } catch (IdgenException e) {
                    link.checkOpen();
                    latestFailure = e;
                } catch (TimeoutException e) {
                    link.checkOpen();
                    return Optional.empty();
                } catch (InterruptedException e) {
                    throw interrupted(e);
                }
                if (latestFailure.status().isPresent() && latestFailure.code() != Code.STORE) {
                    setFailing(false);
                }
                boolean counterFails = counter != null && counters.isFailing(counter);
                pauseNanos = nextPause(latestFailure, pauseNanos, quick, counterFails);
                if (pauseNanos != NO_RETRY) {
                    pause(pauseNanos);
                } else if (quick && latestFailure.isRetryable()) {
                    return Optional.empty();
                } else {
                    throw latestFailure;
                }
            }
        }

        private void setFailing(boolean isFailing) {
            if (counter != null) {
                counters.setFailing(counter, isFailing);
            }
        }

        /** Fails unless a daemon that was down answers at once, with whatever status. */
        private void probe() {
            Call probe = new Call(null, leftNanos());
            try {
                probe.runQuickly((turn, until) -> turn.request(Op.INFO, 1, Op.NO_BODY, until, body -> body));
            } catch (IdgenException e) {
                if (e.status().isEmpty()) {
                    throw e;
                }
            }
            if (isDown()) {
                throw probe.failure("still no answer from " + socket);
            }
        }

        private IdgenException expire() {
            // This has no effect if any reply has come since the call began.
            downUntil.accumulateAndGet(repliesBefore + 1, Math::max);
            if (latestFailure != null && latestFailure.code() == Code.STORE) {
                setFailing(true);
            }
            return failure("no answer from " + socket + " within " + NANOSECONDS.toMillis(timeout.nanos()) + " ms");
        }

        private IdgenException failure(String silence) {
            if (latestFailure != null) {
                return latestFailure;
            }
            return new IdgenException(Code.TIMEOUT, silence + "; check the daemon with `idgen status`", null);
        }

        private long leftNanos() {
            return deadline - System.nanoTime();
        }
    }
}
