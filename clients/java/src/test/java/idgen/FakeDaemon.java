package idgen;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The daemon's end of a socket, which a test works by hand. */
final class FakeDaemon implements AutoCloseable {
    static final byte CLOCK = 5;
    static final byte BLOCKED = 9;
    static final byte LANE = 10;

    private final ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    private final List<SocketChannel> peers = new ArrayList<>();

    FakeDaemon(Path socket) throws IOException {
        listener.bind(UnixDomainSocketAddress.of(socket), 1);
    }

    /**
     * Takes the next connection, which the other methods then use, and returns the count of its first request. Passes
     * over a lane's connection, which a client makes once it has run for 100 ms.
     */
    int accept() throws IOException {
        ByteBuffer request = ByteBuffer.allocate(64);
        do {
            peers.add(listener.accept());
            peer().read(request.clear());
        } while (request.get(1) == LANE);
        return request.getInt(4);
    }

    /** Waits for a request and returns its count, or -1 if the client hung up. */
    int readRequest() throws IOException {
        ByteBuffer request = ByteBuffer.allocate(64);
        return peer().read(request) < 0 ? -1 : request.getInt(4);
    }

    /** Waits for a request and returns its {@code after}, or 0 if it has none. */
    long readAfter() throws IOException {
        ByteBuffer request = ByteBuffer.allocate(64);
        peer().read(request);
        return request.getLong(Op.HEADER_BYTES);
    }

    void refuse(byte status) throws IOException {
        peer().write(ByteBuffer.allocate(Op.HEADER_BYTES).put(0, Op.MAGIC).put(1, status));
    }

    void hangUp() throws IOException {
        peer().close();
    }

    void replyWithRun(long first, int length) throws IOException {
        peer().write(ByteBuffer.allocate(24).putInt(0xD1000000).putInt(16)
                .putLong(first).putInt(length).putInt(1).flip());
    }

    /** Connects until the kernel refuses, at which point a blocking connect would hang. */
    void fillBacklog() throws IOException {
        for (int i = 0; i < 100; i++) {
            SocketChannel waiting = SocketChannel.open(StandardProtocolFamily.UNIX);
            peers.add(waiting);
            waiting.configureBlocking(false);
            try {
                waiting.connect(listener.getLocalAddress());
            } catch (IOException full) {
                return;
            }
        }
        throw new AssertionError("the backlog never filled");
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (SocketChannel peer : peers) {
            peer.close();
        }
    }

    private SocketChannel peer() {
        return peers.get(peers.size() - 1);
    }
}
