package idgen;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** A daemon that answers by itself. Each ID is a run of its own, and each lane is due for renewal at once. */
final class ServingDaemon implements AutoCloseable {
    static final long FIRST_LANE_ID = 1L << 60;
    private static final long FIRST_ID = 1L << 50;
    private static final int MAX_IDS_IN_REPLY = 64;

    private final ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    private final AtomicLong nextId = new AtomicLong(FIRST_ID);
    private final AtomicInteger laneRequests = new AtomicInteger();
    private final AtomicInteger connections = new AtomicInteger();
    private final long startMillis = System.currentTimeMillis();
    private final int laneWidth;

    ServingDaemon(Path socket, int laneWidth) throws IOException {
        this.laneWidth = laneWidth;
        listener.bind(UnixDomainSocketAddress.of(socket), 1024);
        start(() -> {
            while (true) {
                SocketChannel peer = listener.accept();
                connections.incrementAndGet();
                start(() -> serve(peer));
            }
        });
    }

    boolean hasIssued(long id) {
        return id >= FIRST_ID && id < nextId.get() || laneWidth > 0 && id >= FIRST_LANE_ID;
    }

    int laneRequests() {
        return laneRequests.get();
    }

    int connections() {
        return connections.get();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void serve(SocketChannel peer) throws IOException {
        try (peer) {
            ByteBuffer request = ByteBuffer.allocate(64);
            while (peer.read(request.clear()) > 0) {
                peer.write(request.get(1) == FakeDaemon.LANE ? lane() : ids(request));
            }
        }
    }

    private ByteBuffer lane() {
        laneRequests.incrementAndGet();
        return ByteBuffer.allocate(Lane.REPLY_BYTES).putInt(0xD1000000).putInt(48)
                .putLong(FIRST_LANE_ID).putLong(1 << 20).putLong(startMillis).putLong(Long.MAX_VALUE)
                .putInt(1).putInt(1).putInt(0).putShort((short) laneWidth).putShort((short) 0).flip();
    }

    private ByteBuffer ids(ByteBuffer request) {
        if (request.position() > Op.HEADER_BYTES) {
            nextId.accumulateAndGet(request.getLong(Op.HEADER_BYTES) + 1, Math::max);
        }
        int size = 16 * Math.min(request.getInt(4), MAX_IDS_IN_REPLY);
        ByteBuffer reply = ByteBuffer.allocate(Op.HEADER_BYTES + size).putInt(0xD1000000).putInt(size);
        while (reply.hasRemaining()) {
            reply.putLong(nextId.getAndIncrement()).putInt(1).putInt(1);
        }
        return reply.flip();
    }

    private static void start(Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (IOException closed) {
                // The test or the client has closed the socket, which ends this thread's work.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    private interface Work {
        void run() throws IOException;
    }
}
