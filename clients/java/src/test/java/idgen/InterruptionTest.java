package idgen;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * An {@link Error} can end a call at any point. These tests raise one at many points, by calling with ever more room
 * on a nearly full stack.
 */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class InterruptionTest {
    private static final int STACK_BYTES = 256 << 10;
    private static final Duration LANE_TEST_AGE = Duration.ofMillis(20);

    @TempDir
    private Path folder;
    private ServingDaemon daemon;
    private Client client;
    private long last;
    private int overflows;

    @AfterEach
    void close() throws IOException {
        client.close();
        daemon.close();
    }

    @Test
    void anErrorInARoundTripLeavesTheClientWorking() throws Exception {
        connect(0, Duration.ZERO);
        for (int round = 0; round < 10; round++) {
            drawThroughOverflows();
            check(client.next());
        }
    }

    @Test
    void anErrorInAPrefetchedCallLeavesTheBatchWhole() throws Exception {
        connect(0, Duration.ofHours(1));
        for (int round = 0; round < 20; round++) {
            drawThroughOverflows();
            check(client.next());
        }
    }

    @Test
    void anErrorInKeepingTheLaneDoesNotEndTheRenewals() throws Exception {
        connect(8, LANE_TEST_AGE);
        drawUntilLaneRequests(2);
        for (int round = 0; round < 3; round++) {
            outwaitTheBatch();
            drawThroughOverflows();
            drawUntilLaneRequests(daemon.laneRequests() + 2);
        }
    }

    @Test
    void anInterruptedThreadKeepsTheLaneAndItsConnection() throws Exception {
        connect(8, LANE_TEST_AGE);
        while (last < ServingDaemon.FIRST_LANE_ID) {
            drawUntilLaneRequests(daemon.laneRequests() + 1);
        }
        int connections = daemon.connections();
        int goal = daemon.laneRequests() + 3;
        while (daemon.laneRequests() < goal) {
            outwaitTheBatch();
            Thread.currentThread().interrupt();
            check(client.next());
            assertTrue(Thread.interrupted(), "the interrupt status was lost");
        }
        assertEquals(connections, daemon.connections());
    }

    private void connect(int laneWidth, Duration maxAge) throws IOException {
        Path socket = folder.resolve("s");
        daemon = new ServingDaemon(socket, laneWidth);
        client = Client.builder().socket(socket).maxAge(maxAge).build();
        check(client.next());
    }

    private void check(long id) {
        assertTrue(daemon.hasIssued(id), "the daemon never issued " + id);
        assertTrue(id > last, id + " came after " + last);
        last = id;
    }

    private static void outwaitTheBatch() throws InterruptedException {
        Thread.sleep(LANE_TEST_AGE.toMillis() + 1);
    }

    private void drawUntilLaneRequests(int goal) throws InterruptedException {
        while (daemon.laneRequests() < goal) {
            outwaitTheBatch();
            check(client.next());
        }
    }

    /** Uses a thread of its own, since a reentrant lock that it failed to release would let it in again. */
    private void drawThroughOverflows() throws Exception {
        overflows = 0;
        FutureTask<Long> task = new FutureTask<>(this::drawOnAFullStack);
        new Thread(null, task, "deep", STACK_BYTES).start();
        check(task.get());
        assertTrue(overflows > 1, "no call overflowed");
    }

    /** Recurses until the stack is full, then calls at each depth on the way back until a call succeeds. */
    private long drawOnAFullStack() {
        try {
            return drawOnAFullStack();
        } catch (StackOverflowError | InternalError full) { // The latter wraps an overflow inside the JVM's linker.
            overflows++;
            return client.next();
        }
    }
}
