package idgen;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;

/**
 * Gets unique IDs from the idgen daemon on this host.
 *
 * <p>A client connects on first use and is safe to share between threads; a program needs only one. Each call has a
 * deadline, within which it redials and retries, so a restart of the daemon goes unnoticed. Once a call has had no
 * answer by its deadline, later ones fail within 50 ms, until the daemon is back. A call that fails throws
 * {@link IdgenException}.
 *
 * <p>IDs are positive, unless the daemon runs with {@code --unsigned}. Then compare and print them with
 * {@link Long#compareUnsigned} and {@link Long#toUnsignedString(long)}.
 */
public final class Client implements AutoCloseable {
    private static final int DEFAULT_TOKEN_LENGTH = 32;

    private final Session session;
    private final Ids ids;

    /** Makes a client for the socket that {@code IDGEN_SOCKET} names, else {@code /run/idgen.sock}. */
    public Client() {
        this(builder());
    }

    private Client(Builder settings) {
        CallTimeout timeout = settings.timeout.orElseGet(CallTimeout::fromEnvironment);
        long maxAgeNanos = TimeUnit.NANOSECONDS.convert(settings.maxAge);
        LaneKeeper keeper = new LaneKeeper(settings.socket, settings.wallMillis, maxAgeNanos);
        session = new Session(settings.socket, timeout);
        ids = new Ids(session, new Prefetch(maxAgeNanos), keeper, maxAgeNanos > 0 && timeout.flaw().isEmpty());
    }

    /** Starts a client with other settings than the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * Returns one ID, above all that this client has returned. Most calls need no round trip: rare ones are served from
     * the client's lane, and frequent ones from a prefetched batch.
     */
    public long next() {
        return ids.next();
    }

    /** Returns exactly {@code count} rising IDs. */
    public long[] take(int count) {
        return numbers(Op.IDS, count, wanted -> (link, until) -> ids.fetch(link, wanted, OptionalLong.empty(), until));
    }

    /** Returns an ID above {@code id}, which may come from any host. */
    public long after(long id) {
        return session.newCall(Op.IDS).run((link, until) -> ids.fetch(link, 1, OptionalLong.of(id), until)).first();
    }

    /** Returns one ID that carries the given logical shard. */
    public long nextInShard(long shard) {
        return shardIds(shard, 1)[0];
    }

    /** Returns exactly {@code count} IDs that carry the given logical shard. */
    public long[] shardIds(long shard, int count) {
        if (shard >>> Integer.SIZE != 0) {
            throw new IllegalArgumentException("a shard is 0 to 4294967295, not " + shard);
        }
        return runs(Op.SHARD_IDS, ByteBuffer.allocate(Integer.BYTES).putInt((int) shard).array(), count);
    }

    /** Returns the next value of a sequence that {@code idgen sequence create} has made. */
    public long nextInSequence(String name) {
        return sequence(name, 1)[0];
    }

    /** Returns the next value of one scope of a sequence that was made with {@code --scoped}. */
    public long nextInScope(String name, String scope) {
        return scopedSequence(name, scope, 1)[0];
    }

    /** Returns exactly {@code count} values of one scope of a sequence. A scope starts on first use. */
    public long[] scopedSequence(String name, String scope, int count) {
        // Unlike +, concat refuses null, which would otherwise become the scope "null".
        return sequence(name.concat("/").concat(scope), count);
    }

    /** Returns exactly {@code count} values of a sequence. */
    public long[] sequence(String name, int count) {
        return runs(Op.SEQUENCE, name.getBytes(UTF_8), count);
    }

    /** Returns one short key from a pool that {@code idgen keys create} has made. */
    public Key nextKey(String pool) {
        return keys(pool, 1).get(0);
    }

    /** Returns exactly {@code count} short keys from a pool. */
    public List<Key> keys(String pool, int count) {
        return items(Op.KEYS, pool.getBytes(UTF_8), count, Replies::keys);
    }

    /** Returns one random UUID. */
    public UUID uuid4() {
        return uuid4(1).get(0);
    }

    /** Returns exactly {@code count} random UUIDs. */
    public List<UUID> uuid4(int count) {
        return items(Op.UUID4, Op.NO_BODY, count, Replies::uuids);
    }

    /** Returns one time-ordered UUID. */
    public UUID uuid7() {
        return uuid7(1).get(0);
    }

    /** Returns exactly {@code count} time-ordered UUIDs. */
    public List<UUID> uuid7(int count) {
        return items(Op.UUID7, Op.NO_BODY, count, Replies::uuids);
    }

    /** Returns one BSON ObjectID as 24 hexadecimal digits, the form that MongoDB's {@code ObjectId} parses. */
    public String objectId() {
        return objectIds(1).get(0);
    }

    /** Returns exactly {@code count} BSON ObjectIDs, each as 24 hexadecimal digits. */
    public List<String> objectIds(int count) {
        return items(Op.OBJECT_ID, Op.NO_BODY, count, Replies::objectIds);
    }

    /** Returns one unguessable token of 32 letters and digits. */
    public String token() {
        return tokens(1, DEFAULT_TOKEN_LENGTH).get(0);
    }

    /** Returns exactly {@code count} unguessable tokens of 16 to 128 letters and digits. */
    public List<String> tokens(int count, int length) {
        return tokens(count, length, "");
    }

    /**
     * Returns exactly {@code count} unguessable tokens of 16 to 128 characters.
     *
     * @param alphabet {@code base62}, {@code base64url}, {@code base32}, {@code digits} or {@code printable}
     */
    public List<String> tokens(int count, int length, String alphabet) {
        if (length < 16 || length > 128) {
            throw new IllegalArgumentException("a token has 16 to 128 characters, not " + length);
        }
        byte[] name = alphabet.getBytes(UTF_8);
        byte[] body = ByteBuffer.allocate(1 + name.length).put((byte) length).put(name).array();
        return items(Op.TOKENS, body, count, reply -> Replies.split(reply, length, text -> new String(text, US_ASCII)));
    }

    /** The same as {@link #uuid4()}, under the name that it has in every language. */
    public UUID nextUuid4() {
        return uuid4();
    }

    /** The same as {@link #uuid7()}, under the name that it has in every language. */
    public UUID nextUuid7() {
        return uuid7();
    }

    /** The same as {@link #objectId}, under the name that it has in every language. */
    public String nextObjectId() {
        return objectId();
    }

    /** The same as {@link #token}, under the name that it has in every language. */
    public String nextToken() {
        return token();
    }

    /** Returns one unguessable token. The arguments are those of {@link #tokens(int, int, String)}. */
    public String nextToken(int length, String alphabet) {
        return tokens(1, length, alphabet).get(0);
    }

    /** Asks the daemon about itself. It answers even when it cannot issue IDs. */
    public Info info() {
        return session.newCall(Op.INFO).run((link, until) -> link.request(Op.INFO, 1, Op.NO_BODY, until, Info::parse));
    }

    /** Asks the daemon for its layout, which then decodes IDs and gives bounds without it. */
    public Layout layout() {
        return info().layout();
    }

    /** Takes an ID apart by the daemon's layout. For many IDs, {@link Layout#decode} saves the round trips. */
    public Decoded decode(long id) {
        return info().decode(id);
    }

    /** Returns the lane and disconnects. Calls in progress, and later ones, throw {@link IllegalStateException}. */
    @Override
    public void close() {
        session.close();
        ids.close();
    }

    private long[] runs(Op op, byte[] body, int count) {
        return numbers(op, count,
                wanted -> (link, until) -> link.request(op, wanted, body, until, reply -> new Runs(reply, wanted)));
    }

    private long[] numbers(Op op, int count, IntFunction<Link.Attempt<Runs>> attemptFor) {
        long[] values = allocate(count, long[]::new);
        Session.Call call = session.newCall(op);
        int filled = 0;
        while (filled < count) {
            int wanted = Math.min(count - filled, Op.MAX_COUNT);
            Runs runs = call.run(attemptFor.apply(wanted));
            while (runs.hasNext()) {
                values[filled++] = runs.nextLong();
            }
        }
        return values;
    }

    private <T> List<T> items(Op op, byte[] body, int count, Link.Parser<List<T>> parser) {
        List<T> values = allocate(count, ArrayList::new);
        Session.Call call = session.newCall(op);
        while (values.size() < count) {
            int wanted = Math.min(count - values.size(), Op.MAX_COUNT);
            Link.Parser<List<T>> counted = reply -> Replies.atMost(wanted, parser.parse(reply));
            values.addAll(call.run((link, until) -> link.request(op, wanted, body, until, counted)));
        }
        return values;
    }

    private static <T> T allocate(int count, IntFunction<T> constructor) {
        if (count < 0) {
            throw new IllegalArgumentException("a count is 0 or more, not " + count);
        }
        return constructor.apply(count);
    }

    /** The settings of a {@link Client}. */
    public static final class Builder {
        private Path socket;
        private Optional<CallTimeout> timeout = Optional.empty();
        private Duration maxAge = Duration.ofMillis(10);
        private LongSupplier wallMillis = System::currentTimeMillis;

        private Builder() {
            String named = System.getenv("IDGEN_SOCKET");
            socket = Path.of(named == null || named.isEmpty() ? "/run/idgen.sock" : named);
        }

        /** Sets the daemon's socket, in place of {@code IDGEN_SOCKET} or {@code /run/idgen.sock}. */
        public Builder socket(Path path) {
            socket = Objects.requireNonNull(path, "path");
            return this;
        }

        /** Sets how long one call may take, with all its retries, in place of {@code IDGEN_TIMEOUT} or 5 s. */
        public Builder timeout(Duration limit) {
            if (limit.isNegative() || limit.isZero()) {
                throw new IllegalArgumentException("the timeout must be positive, not " + limit);
            }
            timeout = Optional.of(CallTimeout.of(limit));
            return this;
        }

        /** Sets how long prefetched IDs are kept. The default is 10 ms; zero turns prefetch and the lane off. */
        public Builder maxAge(Duration age) {
            if (age.isNegative()) {
                throw new IllegalArgumentException("the maximum age must be zero or more, not " + age);
            }
            maxAge = age;
            return this;
        }

        /** Lets a test step the wall clock, which is read in Unix milliseconds. */
        Builder wallClock(LongSupplier millis) {
            wallMillis = millis;
            return this;
        }

        /** Makes the client, which connects on first use. */
        public Client build() {
            return new Client(this);
        }
    }
}
