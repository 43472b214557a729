package idgen.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import idgen.Client;
import idgen.IdgenException.Code;
import idgen.Layout;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;

/**
 * Stands in for the daemon, inside a test's process, until it is closed.
 *
 * <p>It serves every call: IDs rise and carry the present time, every sequence and pool exists, and each sequence or
 * scope counts from 1. Its values are unique only within one fake, so keep them out of any shared database.
 */
public final class Fake implements AutoCloseable {
    private static final byte MAGIC = (byte) 0xD1;

    private final Values values;
    private final Path socket;
    private final ServerSocketChannel listener;
    private final Client client;
    private final ExecutorService threads = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "idgen-fake");
        thread.setDaemon(true);
        return thread;
    });

    /** Starts a fake with the default layout. */
    public Fake() {
        this(Layout.parse("thread"));
    }

    /** Starts a fake whose IDs have the given layout. */
    public Fake(Layout layout) {
        values = new Values(layout);
        try {
            socket = Files.createTempDirectory("idgen").resolve("fake.sock");
            listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(socket));
        } catch (IOException e) {
            throw new UncheckedIOException("cannot make a socket in the temporary folder; check java.io.tmpdir", e);
        }
        client = Client.builder().socket(socket).maxAge(Duration.ZERO).build();
        threads.execute(this::accept);
    }

    /** Returns a client that closes with the fake. It does not prefetch, so {@link #fail} affects its next call. */
    public Client client() {
        return client;
    }

    /** Returns the fake's path, for code that makes its own client. */
    public Path socket() {
        return socket;
    }

    /**
     * Refuses IDs, sequence values and keys with one of the daemon's statuses, such as {@code EXHAUSTED}, until
     * {@link #recover}. As with a daemon, a client retries some statuses until its deadline.
     */
    public void fail(Code code) {
        values.refuseAll(new Refusal(code, "the test has asked the fake to fail"));
    }

    /** Ends the refusals that {@link #fail} began. */
    public void recover() {
        values.refuseAll(null);
    }

    @Override
    public void close() {
        client.close();
        threads.shutdownNow(); // An interrupt closes the channel that its thread waits on.
        try {
            listener.close();
            Files.deleteIfExists(socket);
            Files.deleteIfExists(socket.getParent());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void accept() {
        try {
            while (true) {
                SocketChannel peer = listener.accept();
                try {
                    threads.execute(() -> converse(peer));
                } catch (RejectedExecutionException closing) {
                    peer.close();
                }
            }
        } catch (IOException closed) {
            threads.shutdownNow();
        }
    }

    private void converse(SocketChannel peer) {
        try (peer) {
            DataInputStream in = new DataInputStream(Channels.newInputStream(peer));
            while (in.readByte() == MAGIC) {
                int op = in.readByte();
                byte[] body = new byte[in.readUnsignedShort()];
                int count = in.readInt();
                in.readFully(body);
                peer.write(reply(op, count, body));
            }
        } catch (IOException ended) {
            // The client has gone, or the fake is closed.
        }
    }

    private ByteBuffer reply(int op, int count, byte[] request) {
        try {
            return frame(0, values.answer(op, count, request));
        } catch (Refusal refusal) {
            return frame(refusal.status(), refusal.getMessage().getBytes(UTF_8));
        }
    }

    private static ByteBuffer frame(int status, byte[] body) {
        return ByteBuffer.allocate(8 + body.length)
                .put(MAGIC).put((byte) status).putShort((short) 0).putInt(body.length).put(body).flip();
    }
}
