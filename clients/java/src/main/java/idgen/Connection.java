package idgen;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Frames on one socket. The channel never blocks, since a blocking Unix-domain channel has no timeouts, and is closed
 * under its users when one of them is interrupted. Deadlines are values of {@link System#nanoTime}.
 */
final class Connection implements AutoCloseable {
    private static final int MAX_BODY_BYTES = 1 << 20;

    private final SocketChannel channel;
    private final Selector selector;

    Connection(Path socket) throws IOException {
        channel = dial(socket);
        try {
            selector = Selector.open();
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    /** Never waits, since a Unix socket is connected or refused at once. */
    static SocketChannel dial(Path socket) throws IOException {
        SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
        boolean connected = false;
        try {
            channel.configureBlocking(false);
            connected = channel.connect(UnixDomainSocketAddress.of(socket));
        } finally {
            if (!connected) {
                closeQuietly(channel);
            }
        }
        return channel;
    }

    /** Never waits, since a request fits the socket's buffer unless the peer has left earlier ones unread. */
    static void send(SocketChannel channel, ByteBuffer request) throws IOException {
        channel.write(request);
        if (request.hasRemaining()) {
            throw new IOException("it does not read its requests");
        }
    }

    Reply exchange(ByteBuffer request, long deadline) throws IOException, TimeoutException, InterruptedException {
        send(channel, request);
        ByteBuffer header = read(Op.HEADER_BYTES, deadline);
        int size = header.getInt(4);
        if (header.get(0) != Op.MAGIC || header.getShort(2) != 0 || size < 0 || size > MAX_BODY_BYTES) {
            throw new ProtocolException(HexFormat.ofDelimiter(" ").formatHex(header.array()) + " is not a header");
        }
        return new Reply(Byte.toUnsignedInt(header.get(1)), read(size, deadline));
    }

    @Override
    public void close() {
        closeQuietly(selector);
        closeQuietly(channel);
    }

    static void closeQuietly(Closeable resource) {
        try {
            resource.close();
        } catch (IOException ignored) {
            // Nothing is waiting to be flushed, and the descriptor is released all the same.
        }
    }

    private ByteBuffer read(int size, long deadline) throws IOException, TimeoutException, InterruptedException {
        ByteBuffer buffer = ByteBuffer.allocate(size);
        while (buffer.hasRemaining()) {
            int received = channel.read(buffer);
            if (received < 0) {
                throw new EOFException("it ended before the reply was complete");
            }
            if (received == 0) {
                awaitBytes(deadline);
            }
        }
        return buffer.flip();
    }

    private void awaitBytes(long deadline) throws IOException, TimeoutException, InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        long leftNanos = deadline - System.nanoTime();
        if (leftNanos <= 0) {
            throw new TimeoutException();
        }
        try {
            channel.register(selector, SelectionKey.OP_READ);
            // Rounded up, since 0 would mean for ever.
            selector.select(key -> { }, TimeUnit.NANOSECONDS.toMillis(leftNanos) + 1);
        } catch (ClosedSelectorException | CancelledKeyException e) {
            throw new AsynchronousCloseException();
        }
    }

    record Reply(int status, ByteBuffer body) {
    }
}
