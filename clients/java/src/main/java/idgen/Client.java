package idgen;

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
import java.util.function.Supplier;

/**
 * Gets unique IDs from the idgen daemon on this host.
 *
 * <p>A client connects on first use and is safe to share between threads; a program needs only one. Each call has a
 * deadline, within which it redials and retries, so a restart of the daemon goes unnoticed. Once a call has had no
 * answer by its deadline, later ones fail within 50 ms, until the daemon is back. A call that fails throws
 * {@link IdgenException}. UUIDs, ObjectIDs and tokens are made in this process, and need no daemon.
 *
 * <p>IDs are positive, unless the daemon runs with {@code --unsigned}. Then compare and print them with
 * {@link Long#compareUnsigned} and {@link Long#toUnsignedString(long)}.
 */
public final class Client implements AutoCloseable {
    private static final int DEFAULT_TOKEN_LENGTH = 32;

    private final Session session;
    private final Ids ids;
    private final RandomValues random;

    /** Makes a client for the socket that {@code IDGEN_SOCKET} names, else {@code /run/idgen.sock}. */
    public Client() {
        this(builder());
    }

    private Client(Builder settings) {
        CallTimeout timeout = settings.timeout.orElseGet(CallTimeout::fromEnvironment);
        long maxAgeNanos = TimeUnit.NANOSECONDS.convert(settings.maxAge);
        LaneKeeper keeper = new LaneKeeper(settings.socket, settings.wallMillis, maxAgeNanos);
        session = new Session(settings.socket, timeout);
        ids = new Ids(session, keeper, timeout.flaw().isEmpty() ? maxAgeNanos : 0);
        random = new RandomValues(settings.wallMillis);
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
        return numbers(session.newCall(), count,
                wanted -> (link, until) -> ids.fetch(link, wanted, OptionalLong.empty(), until));
    }

    /** Returns an ID above {@code id}, which may come from any host. */
    public long after(long id) {
        return session.newCall().run((link, until) -> ids.fetch(link, 1, OptionalLong.of(id), until)).first();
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
        byte[] body = ByteBuffer.allocate(Integer.BYTES).putInt((int) shard).array();
        return runs(session.newCall(), Op.SHARD_IDS, body, count);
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
        try (Session.Call call = session.newCall(Op.SEQUENCE, name)) {
            return runs(call, Op.SEQUENCE, name.getBytes(UTF_8), count);
        }
    }

    /** Returns one short key from a pool that {@code idgen keys create} has made. */
    public Key nextKey(String pool) {
        return keys(pool, 1).get(0);
    }

    /** Returns exactly {@code count} short keys from a pool. */
    public List<Key> keys(String pool, int count) {
        byte[] body = pool.getBytes(UTF_8);
        List<Key> keys = new ArrayList<>(checkCount(count));
        try (Session.Call call = session.newCall(Op.KEYS, pool)) {
            while (keys.size() < count) {
                int wanted = Math.min(count - keys.size(), Op.MAX_COUNT);
                keys.addAll(call.run((link, until) ->
                        link.request(Op.KEYS, wanted, body, until, reply -> Key.parse(reply, wanted))));
            }
        }
        return keys;
    }

    /** Returns one random UUID. */
    public UUID uuid4() {
        session.checkOpen();
        return UUID.randomUUID();
    }

    /** Returns exactly {@code count} random UUIDs. */
    public List<UUID> uuid4(int count) {
        return repeat(count, this::uuid4);
    }

    /** Returns one time-ordered UUID, above all that this client has returned. */
    public UUID uuid7() {
        session.checkOpen();
        return random.uuid7();
    }

    /** Returns exactly {@code count} time-ordered UUIDs. */
    public List<UUID> uuid7(int count) {
        return repeat(count, this::uuid7);
    }

    /** Returns one BSON ObjectID as 24 hexadecimal digits, the form that MongoDB's {@code ObjectId} parses. */
    public String objectId() {
        session.checkOpen();
        return random.objectId();
    }

    /** Returns exactly {@code count} BSON ObjectIDs, each as 24 hexadecimal digits. */
    public List<String> objectIds(int count) {
        return repeat(count, this::objectId);
    }

    /** Returns one unguessable token of 32 letters and digits. */
    public String token() {
        return nextToken(DEFAULT_TOKEN_LENGTH, "base62");
    }

    /** Returns exactly {@code count} unguessable tokens of 16 to 128 letters and digits. */
    public List<String> tokens(int count, int length) {
        return tokens(count, length, "base62");
    }

    /**
     * Returns exactly {@code count} unguessable tokens of 16 to 128 characters.
     *
     * @param alphabet {@code base62}, {@code base64url}, {@code base32}, {@code digits} or {@code printable}
     */
    public List<String> tokens(int count, int length, String alphabet) {
        session.checkOpen();
        String characters = RandomValues.characters(length, alphabet);
        return repeat(count, () -> RandomValues.token(length, characters));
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
        session.checkOpen();
        return RandomValues.token(length, RandomValues.characters(length, alphabet));
    }

    /** Asks the daemon about itself. It answers even when it cannot issue IDs. */
    public Info info() {
        return session.newCall().run((link, until) -> link.request(Op.INFO, 1, Op.NO_BODY, until, Info::parse));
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

    private static long[] runs(Session.Call call, Op op, byte[] body, int count) {
        return numbers(call, count,
                wanted -> (link, until) -> link.request(op, wanted, body, until, reply -> new Runs(reply, wanted)));
    }

    private static long[] numbers(Session.Call call, int count, IntFunction<Link.Attempt<Runs>> attemptFor) {
        long[] values = new long[checkCount(count)];
        int filled = 0;
        while (filled < count) {
            Runs runs = call.run(attemptFor.apply(Math.min(count - filled, Op.MAX_COUNT)));
            while (runs.hasNext()) {
                values[filled++] = runs.nextLong();
            }
        }
        return values;
    }

    private static <T> List<T> repeat(int count, Supplier<T> maker) {
        List<T> values = new ArrayList<>(checkCount(count));
        while (values.size() < count) {
            values.add(maker.get());
        }
        return values;
    }

    private static int checkCount(int count) {
        if (count < 0) {
            throw new IllegalArgumentException("a count is 0 or more, not " + count);
        }
        return count;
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
