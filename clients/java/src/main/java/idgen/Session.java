package idgen;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import idgen.IdgenException.Code;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

/** The conversation with the daemon: which connection a call uses, its deadline, its retries, and failing fast. */
final class Session {
    private static final long FIRST_PAUSE_NANOS = MILLISECONDS.toNanos(1);
    private static final long MAX_PAUSE_NANOS = MILLISECONDS.toNanos(100);
    private static final long QUICK_ATTEMPT_NANOS = MILLISECONDS.toNanos(20);

    private final Path socket;
    private final CallTimeout timeout;
    private final Link main;
    /** For the calls that may wait for the store, so that IDs never queue behind them. */
    private final Link store;
    private final AtomicLong replies = new AtomicLong();
    /** The daemon counts as down until {@link #replies} reaches this. */
    private final AtomicLong downUntil = new AtomicLong();

    Session(Path socket, CallTimeout timeout) {
        this.socket = socket;
        this.timeout = timeout;
        main = new Link(socket, replies::incrementAndGet);
        store = new Link(socket, replies::incrementAndGet);
    }

    Call newCall(Op op) {
        Link link = op == Op.SEQUENCE || op == Op.KEYS ? store : main;
        link.checkOpen();
        return new Call(link, timeout.nanos());
    }

    void close() {
        main.close();
        store.close();
    }

    private boolean isDown() {
        return replies.get() < downUntil.get();
    }

    private static IdgenException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new IdgenException(Code.INTERRUPTED, "interrupted while waiting for the daemon", cause);
    }

    /** One call by a user: any number of requests under one deadline. */
    final class Call {
        private final Link link;
        private final long deadline;
        private final long repliesBefore = replies.get();
        private IdgenException latestFailure;

        private Call(Link link, long limitNanos) {
            this.link = link;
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

        private <T> Optional<T> retry(Link.Attempt<T> attempt, long until, boolean quick) {
            long pauseNanos = 0;
            while (true) {
                try {
                    return Optional.of(link.inTurn(until, attempt));
                } catch (IdgenException e) {
                    link.checkOpen();
                    if (!e.isRetryable()) {
                        throw e;
                    }
                    latestFailure = e;
                } catch (TimeoutException e) {
                    link.checkOpen();
                    return Optional.empty();
                } catch (InterruptedException e) {
                    throw interrupted(e);
                }
                // An idle connection that a restart has ended is the usual case, so the first redial is at once.
                if (pauseNanos > 0 || latestFailure.code() != Code.CONNECTION) {
                    if (quick) {
                        return Optional.empty();
                    }
                    pause(Math.max(pauseNanos, FIRST_PAUSE_NANOS));
                }
                pauseNanos = Math.min(Math.max(2 * pauseNanos, FIRST_PAUSE_NANOS), MAX_PAUSE_NANOS);
            }
        }

        /** Fails unless a daemon that was down answers at once, with whatever status. */
        private void probe() {
            Call probe = new Call(main, leftNanos());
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
