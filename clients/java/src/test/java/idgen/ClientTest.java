package idgen;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import idgen.IdgenException.Code;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What is particular to Java. The conformance suite covers what all clients share. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ClientTest {
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();
    private static final Duration BRIEFLY = Duration.ofMillis(200);

    private Path socket;
    private FakeDaemon daemon;
    private Client client;

    @BeforeEach
    void listen(@TempDir Path folder) throws IOException {
        socket = folder.resolve("s");
        daemon = new FakeDaemon(socket);
        client = Client.builder().socket(socket).timeout(FOREVER).maxAge(FOREVER).build();
    }

    @AfterEach
    void close() throws IOException {
        client.close();
        daemon.close();
    }

    @Test
    void connectHasADeadline() throws IOException {
        daemon.fillBacklog();
        IdgenException failure = impatientFailure();
        assertEquals(Code.CONNECTION, failure.code());
        assertTrue(failure.getMessage().contains(socket.toString()), failure.getMessage());
    }

    @Test
    void readHasADeadline() {
        assertEquals(Code.TIMEOUT, impatientFailure().code());
    }

    @Test
    void aWriteNeverWaits() throws IOException {
        // No real request is large enough to fill a socket's buffer.
        try (SocketChannel channel = Connection.dial(socket)) {
            assertThrows(IOException.class, () -> Connection.send(channel, ByteBuffer.allocate(16 << 20)));
        }
    }

    @Test
    void anInterruptDuringAReadFailsOnlyThatThread() throws Exception {
        Caller<Boolean> victim = new Caller<>(this::nextIsInterrupted);
        awaitFirstRequest();
        Caller<Long> bystander = new Caller<>(client::next);
        bystander.awaitQueued();

        victim.thread.interrupt();
        assertTrue(victim.result.get(), "the interrupt status was lost");
        assertEquals(-1, daemon.readRequest(), "the connection with the abandoned reply stayed open");

        awaitFirstRequest();
        daemon.replyWithRun(7, 1);
        assertEquals(7, bystander.result.get());
    }

    @Test
    void anInterruptInTheQueueLeavesTheConnectionAlone() throws Exception {
        Caller<Long> bystander = new Caller<>(client::next);
        awaitFirstRequest();
        Caller<Boolean> victim = new Caller<>(this::nextIsInterrupted);
        victim.awaitQueued();

        victim.thread.interrupt();
        assertTrue(victim.result.get(), "the interrupt status was lost");
        daemon.replyWithRun(7, 1);
        assertEquals(7, bystander.result.get());
    }

    @Test
    void aThreadThatIsAlreadyInterruptedLeavesTheConnectionAlone() throws Exception {
        prefetchOne();
        assertEquals(3, client.next());
        Thread.currentThread().interrupt();
        assertTrue(nextIsInterrupted());

        Caller<Long> later = new Caller<>(client::next);
        assertEquals(4, daemon.readRequest());
        daemon.replyWithRun(9, 1);
        assertEquals(9, later.result.get());
    }

    @Test
    void prefetchedIdsDoNotWaitForASlowCall() throws Exception {
        prefetchOne();
        new Caller<>(() -> client.nextInShard(1));
        assertEquals(1, daemon.readRequest());
        assertEquals(3, client.next());
    }

    @Test
    void aRefusedAfterDoesNotCostTheOrder() throws Exception {
        prefetchOne();
        daemon.hangUp();
        Caller<IdgenException> ahead = new Caller<>(() -> assertThrows(IdgenException.class, () -> client.after(200)));
        awaitFirstRequest();
        daemon.refuse(FakeDaemon.CLOCK);
        daemon.readRequest();
        daemon.refuse(FakeDaemon.BLOCKED);
        assertEquals(Code.BLOCKED, ahead.result.get().code());

        daemon.replyWithRun(4, 1);
        assertEquals(4, client.take(1)[0]);
        assertEquals(3, daemon.readAfter());
    }

    @Test
    void closeEndsCallsInProgressAndLaterOnes() throws Exception {
        prefetchOne();
        Caller<Long> waiting = new Caller<>(() -> client.nextInShard(1));
        assertEquals(1, daemon.readRequest());

        client.close();
        Throwable failure = assertThrows(ExecutionException.class, waiting.result::get).getCause();
        assertInstanceOf(IllegalStateException.class, failure);
        assertEquals(-1, daemon.readRequest());
        assertThrows(IllegalStateException.class, client::next);
        assertThrows(IllegalStateException.class, client::token);
    }

    @Test
    void badArgumentsAreRefused() {
        assertThrows(IllegalArgumentException.class, () -> client.take(-1));
        assertThrows(IllegalArgumentException.class, () -> client.uuid4(-1));
        assertThrows(IllegalArgumentException.class, () -> client.nextInShard(-1));
        assertThrows(IllegalArgumentException.class, () -> client.nextInShard(1L << 32));
        assertThrows(IllegalArgumentException.class, () -> Client.builder().timeout(Duration.ZERO));
        assertThrows(IllegalArgumentException.class, () -> Client.builder().maxAge(Duration.ofMillis(-1)));
    }

    private IdgenException impatientFailure() {
        try (Client impatient = Client.builder().socket(socket).timeout(BRIEFLY).build()) {
            return assertThrows(IdgenException.class, impatient::next);
        }
    }

    private boolean nextIsInterrupted() {
        assertEquals(Code.INTERRUPTED, assertThrows(IdgenException.class, client::next).code());
        return Thread.interrupted();
    }

    private void awaitFirstRequest() throws IOException {
        assertEquals(1, daemon.accept());
    }

    /** Leaves the ID 3 in the client's batch. */
    private void prefetchOne() throws Exception {
        Caller<Long> twice = new Caller<>(() -> client.next() + client.next());
        awaitFirstRequest();
        daemon.replyWithRun(1, 1);
        assertEquals(2, daemon.readRequest());
        daemon.replyWithRun(2, 2);
        assertEquals(1 + 2, twice.result.get());
    }

    /** A call on a thread of its own. */
    private static final class Caller<T> {
        private final FutureTask<T> result;
        private final Thread thread;

        Caller(Callable<T> call) {
            result = new FutureTask<>(call);
            thread = new Thread(result);
            thread.start();
        }

        void awaitQueued() throws InterruptedException {
            while (thread.getState() != Thread.State.TIMED_WAITING) {
                Thread.sleep(1);
            }
        }
    }
}
