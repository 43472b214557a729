package idgen;

import static java.nio.charset.StandardCharsets.UTF_8;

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

/** One connection after another, which calls take turns at. Only {@link #close} may be used out of turn. */
final class Link {
    private final Path socket;
    private final Runnable onReply;
    private final Turns turns = new Turns();
    private volatile Connection connection;
    private volatile boolean closed;
    private OptionalLong highestId = OptionalLong.empty();

    Link(Path socket, Runnable onReply) {
        this.socket = socket;
        this.onReply = onReply;
    }

    <T> T inTurn(long deadline, Attempt<T> attempt) throws TimeoutException, InterruptedException {
        return turns.run(deadline, () -> {
            checkOpen();
            return attempt.run(this, deadline);
        });
    }

    /** Returns the highest ID that this connection has delivered. The daemon keeps the next ones above it. */
    OptionalLong highestId() {
        return connection == null ? OptionalLong.empty() : highestId;
    }

    /** Asks for IDs above {@code after}, and checks that they are also above the connection's earlier ones. */
    Runs requestIds(int count, OptionalLong after, long deadline) throws TimeoutException, InterruptedException {
        OptionalLong floor = Runs.above(after, highestId()) ? after : highestId();
        byte[] body = after.isEmpty() ? Op.NO_BODY : ByteBuffer.allocate(8).putLong(after.getAsLong()).array();
        return request(Op.IDS, count, body, deadline, reply -> {
            Runs runs = new Runs(reply, count);
            if (floor.isPresent() && !Runs.above(runs.first(), floor.getAsLong())) {
                throw new ProtocolException("an ID is not above " + Long.toUnsignedString(floor.getAsLong()));
            }
            highestId = OptionalLong.of(runs.last());
            return runs;
        });
    }

    /** Makes one round trip. */
    <T> T request(Op op, int count, byte[] body, long deadline, Parser<T> parser)
            throws TimeoutException, InterruptedException {
        ByteBuffer frame = op.encode(count, body);
        boolean inStep = false;
        try {
            if (connection == null) {
                dial();
            }
            Connection.Reply reply = connection.exchange(frame, deadline);
            onReply.run();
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
        } finally {
            // Whatever went wrong, the rest of this reply must never pass for the next one. So the connection is
            // forgotten before any call is made, since the stack may have no room for one.
            Connection abandoned = inStep ? null : connection;
            if (abandoned != null) {
                connection = null;
                abandoned.close();
            }
        }
    }

    /** Does not wait for the turn: closing the connection is what ends the call that has it. */
    void close() {
        closed = true;
        Connection current = connection;
        if (current != null) {
            current.close();
        }
    }

    void checkOpen() {
        if (closed) {
            throw new IllegalStateException("the idgen client is closed");
        }
    }

    private void dial() {
        highestId = OptionalLong.empty();
        try {
            connection = new Connection(socket);
        } catch (IOException e) {
            throw dialFailure(e);
        }
        checkOpen(); // after the assignment, so that a concurrent close() cannot miss the connection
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

    /** What a call does with one turn. The deadline is a value of {@link System#nanoTime}. */
    @FunctionalInterface
    interface Attempt<T> {
        T run(Link link, long deadline) throws TimeoutException, InterruptedException;
    }

    /** Turns the body of a reply into a value. */
    @FunctionalInterface
    interface Parser<T> {
        T parse(ByteBuffer body) throws ProtocolException;
    }
}
