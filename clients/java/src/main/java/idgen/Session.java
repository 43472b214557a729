package idgen;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import idgen.IdgenException.Code;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

/** The conversation with the daemon, over one connection after another: turns, deadlines, retries and order. */
final class Session {
    private static final long FIRST_PAUSE_NANOS = MILLISECONDS.toNanos(1);
    private static final long MAX_PAUSE_NANOS = MILLISECONDS.toNanos(100);

    private final Path socket;
    private final long timeoutNanos;
    /** The right to use the connection. Fair, so that a busy thread cannot keep another waiting past its deadline. */
    private final ReentrantLock turn = new ReentrantLock(true);
    private volatile Connection connection;
    private volatile boolean closed;
    private OptionalLong highestId = OptionalLong.empty();
    /** Whether this connection has delivered IDs, so that the daemon itself keeps the next ones above them. */
    private boolean ordered;

    Session(Path socket, long timeoutNanos) {
        this.socket = socket;
        this.timeoutNanos = timeoutNanos;
    }

    Call newCall() {
        checkOpen();
        return new Call();
    }

    /** Does not wait for the turn: closing the connection is what ends the call that has it. */
    void close() {
        closed = true;
        Connection current = connection;
        if (current != null) {
            current.close();
        }
    }

    private void checkOpen() {
        if (closed) {
            throw new IllegalStateException("the idgen client is closed");
        }
    }

    private void disconnect() {
        if (connection != null) {
            connection.close();
        }
        connection = null;
        ordered = false;
    }

    private IdgenException dialFailure(IOException cause) {
        String hint;
        if (cause instanceof BindException) { // which is how the JDK reports EACCES
            hint = "this user needs write access to it; see the daemon's --socket-mode and --socket-group";
        } else if (cause instanceof ConnectException || Files.notExists(socket)) {
            hint = "the daemon is not running there; start `idgen serve`, or set IDGEN_SOCKET";
        } else {
            hint = "check the path, and the daemon with `idgen status`";
        }
        return new IdgenException(
                Code.CONNECTION, "cannot connect to " + socket + " (" + cause.getMessage() + "): " + hint, cause);
    }

    private IdgenException timedOut() {
        return new IdgenException(Code.TIMEOUT, "no answer from " + socket + " within "
                + NANOSECONDS.toMillis(timeoutNanos) + " ms; check the daemon with `idgen status`", null);
    }

    private static IdgenException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new IdgenException(Code.INTERRUPTED, "interrupted while waiting for the daemon", cause);
    }

    /** Turns the body of a reply into a value. */
    @FunctionalInterface
    interface Parser<T> {
        T parse(ByteBuffer body) throws ProtocolException;
    }

    /** One call by a user: any number of requests under one deadline. */
    final class Call {
        private final long deadline = System.nanoTime() + timeoutNanos;
        private IdgenException latestFailure;

        /** Runs an attempt in its turn, and again while it fails in a way that is worth a retry. */
        <T> T run(Function<Call, T> attempt) {
            long pauseNanos = 0;
            try {
                while (leftNanos() > 0 && turn.tryLock(leftNanos(), NANOSECONDS)) {
                    try {
                        checkOpen();
                        return attempt.apply(this);
                    } catch (IdgenException e) {
                        checkOpen();
                        if (e.code() == Code.TIMEOUT) {
                            break;
                        }
                        if (!e.isRetryable()) {
                            throw e;
                        }
                        latestFailure = e;
                    } finally {
                        turn.unlock();
                    }
                    // An idle connection that a restart has ended is the usual case, so the first redial is at once.
                    if (pauseNanos > 0 || latestFailure.code() != Code.CONNECTION) {
                        NANOSECONDS.sleep(Math.min(Math.max(pauseNanos, FIRST_PAUSE_NANOS), leftNanos()));
                    }
                    pauseNanos = Math.min(Math.max(2 * pauseNanos, FIRST_PAUSE_NANOS), MAX_PAUSE_NANOS);
                }
            } catch (InterruptedException e) {
                throw interrupted(e);
            }
            throw latestFailure != null ? latestFailure : timedOut();
        }

        /** Asks for IDs that rise above all earlier ones, also across connections. Only for use within {@link #run}. */
        Runs requestIds(int count, OptionalLong after) {
            boolean ownIsHigher = highestId.isPresent()
                    && (after.isEmpty() || Runs.above(highestId.getAsLong(), after.getAsLong()));
            OptionalLong floor = ownIsHigher ? highestId : after;
            OptionalLong sent = ordered ? after : floor;
            byte[] body = sent.isEmpty() ? new byte[0] : ByteBuffer.allocate(8).putLong(sent.getAsLong()).array();
            try {
                Runs runs = request(Op.IDS, count, body, reply -> {
                    Runs parsed = new Runs(reply, count);
                    if (floor.isPresent() && !Runs.above(parsed.first(), floor.getAsLong())) {
                        throw new ProtocolException("an ID is not above " + Long.toUnsignedString(floor.getAsLong()));
                    }
                    return parsed;
                });
                highestId = OptionalLong.of(runs.last());
                ordered = true;
                return runs;
            } catch (IdgenException e) {
                // A daemon that restarted with an earlier clock still issues unique IDs, which beat having none.
                if (e.code() == Code.CLOCK && !sent.equals(after)) {
                    highestId = OptionalLong.empty();
                }
                throw e;
            }
        }

        /** Makes one round trip. Only for use within {@link #run}. */
        <T> T request(Op op, int count, byte[] body, Parser<T> parser) {
            ByteBuffer frame = op.encode(count, body);
            boolean inStep = false;
            try {
                if (connection == null) {
                    dial();
                }
                connection.write(frame, deadline);
                Connection.Reply reply = connection.readReply(deadline);
                if (reply.status() != 0) {
                    inStep = true;
                    throw new IdgenException(reply.status(), UTF_8.decode(reply.body()).toString());
                }
                T value = parser.parse(reply.body());
                inStep = true;
                return value;
            } catch (ProtocolException e) {
                throw new IdgenException(
                        Code.PROTOCOL, "bad reply from " + socket + ": " + e.getMessage() + "; is that idgen?", e);
            } catch (IOException e) {
                throw new IdgenException(Code.CONNECTION, "lost connection to " + socket + ": " + e.getMessage(), e);
            } catch (TimeoutException e) {
                throw timedOut();
            } catch (InterruptedException e) {
                throw interrupted(e);
            } finally {
                // Whatever went wrong, the rest of this reply must never pass for the next one.
                if (!inStep) {
                    disconnect();
                }
            }
        }

        private void dial() throws TimeoutException, InterruptedException {
            try {
                connection = new Connection();
                checkOpen(); // after the assignment, so that a concurrent close() cannot miss the connection
                connection.connect(socket, deadline);
            } catch (IOException e) {
                throw dialFailure(e);
            }
        }

        private long leftNanos() {
            return deadline - System.nanoTime();
        }
    }
}
