package idgen.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import idgen.IdgenException.Code;
import idgen.Layout;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** The bodies of the fake's replies. */
final class Values {
    private static final int INFO = 1;
    private static final int IDS = 2;
    private static final int SHARD_IDS = 3;
    private static final int SEQUENCE = 4;
    private static final int KEYS = 5;
    private static final int UUID4 = 6;
    private static final int UUID7 = 7;
    private static final int OBJECT_ID = 8;
    private static final int TOKENS = 9;

    /** Keeps a reply of the longest tokens within the protocol's limit. A client asks again for the rest. */
    private static final int MAX_ITEMS = 4096;
    private static final String BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    private static final Map<String, String> ALPHABETS = Map.of(
            "", BASE62, "base62", BASE62, "base64url", BASE62 + "-_", "base32", "0123456789abcdefghjkmnpqrstvwxyz",
            "digits", "0123456789", "printable", BASE62 + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");

    private final Layout layout;
    private final Map<String, Long> sequences = new HashMap<>();
    private Refusal refusal;
    /** The time of the latest ID, and how many IDs its tick has given. */
    private Instant tick;
    private long used;
    /** The number of the latest key, UUID or ObjectID. */
    private long serial;

    Values(Layout layout) {
        this.layout = layout;
        tick = layout.epoch();
    }

    /** Sets what to answer in place of any value, or null for nothing. */
    synchronized void refuseAll(Refusal answer) {
        refusal = answer;
    }

    synchronized byte[] answer(int op, int count, byte[] body) throws Refusal {
        if (op == INFO) {
            return info().getBytes(UTF_8);
        }
        if (refusal != null) {
            throw refusal;
        }
        if (op == IDS && body.length > 0) {
            advanceTo(layout.decode(ByteBuffer.wrap(body).getLong()).time().plus(layout.tick()));
        }
        ByteArrayOutputStream reply = new ByteArrayOutputStream();
        if (op == KEYS) {
            reply.writeBytes(new byte[Long.BYTES]); // They never expire.
        }
        for (int i = 0; i < Math.min(count, MAX_ITEMS); i++) {
            serial++;
            reply.writeBytes(item(op, body));
        }
        return reply.toByteArray();
    }

    private byte[] item(int op, byte[] body) throws Refusal {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return switch (op) {
            case IDS -> run(id(0));
            case SHARD_IDS -> run(id(checkShard(Integer.toUnsignedLong(ByteBuffer.wrap(body).getInt()))));
            case SEQUENCE -> run(sequences.merge(new String(body, UTF_8), 1L, Long::sum));
            case KEYS -> String.format(Locale.ROOT, "k%05x\n", serial).getBytes(UTF_8);
            case UUID4 -> uuid(4, random.nextLong(), random.nextLong());
            case UUID7 -> uuid(7, System.currentTimeMillis() << 16, serial);
            case OBJECT_ID -> ByteBuffer.allocate(12).putInt((int) Instant.now().getEpochSecond()).putLong(serial)
                    .array();
            case TOKENS -> token(Byte.toUnsignedInt(body[0]), new String(body, 1, body.length - 1, UTF_8));
            default -> throw new Refusal(Code.UNSUPPORTED, "the fake lacks this operation");
        };
    }

    private String info() {
        return String.join("\n", "version=fake", "ready=" + (refusal == null), "machine=0", "layout=" + layout,
                "epoch_ms=" + layout.epoch().toEpochMilli(), "tick_ms=" + layout.tick().toMillis(), "max_age_ms=0",
                "unsigned=" + layout.unsigned(), "store=local", "");
    }

    /** Borrows from a later tick where the daemon would wait for it. */
    private long id(long shard) throws Refusal {
        try {
            Instant now = Instant.now();
            advanceTo(layout.decode(layout.bounds(now, now).lowest()).time());
            if (used >> bits("counter") != 0) {
                advanceTo(tick.plus(layout.tick()));
            }
            return layout.bounds(tick, tick).lowest() | shard << shift("shard") | used++ << shift("counter");
        } catch (IllegalArgumentException outsideTheLifetime) {
            throw new Refusal(Code.EXHAUSTED, outsideTheLifetime.getMessage());
        }
    }

    private void advanceTo(Instant later) {
        if (later.isAfter(tick)) {
            tick = later;
            used = 0;
        }
    }

    private long checkShard(long shard) throws Refusal {
        if (bits("shard") == 0) {
            throw new Refusal(Code.UNSUPPORTED, "the layout " + layout + " has no shards; give the fake another");
        }
        if (shard >> bits("shard") != 0) {
            throw new Refusal(Code.NOT_FOUND, "the layout " + layout + " has no shard " + shard);
        }
        return shard;
    }

    private int bits(String field) {
        return layout.fields().getOrDefault(field, 0);
    }

    private int shift(String field) {
        return layout.fields().keySet().stream().dropWhile(name -> !name.equals(field)).skip(1)
                .mapToInt(this::bits).sum();
    }

    private static byte[] run(long value) {
        return ByteBuffer.allocate(16).putLong(value).putInt(1).putInt(1).array();
    }

    private static byte[] uuid(long version, long high, long low) {
        return ByteBuffer.allocate(16).putLong(high & ~0xF000L | version << 12).putLong(low << 2 >>> 2 | 1L << 63)
                .array();
    }

    private static byte[] token(int length, String alphabet) throws Refusal {
        String characters = ALPHABETS.get(alphabet);
        if (characters == null) {
            throw new Refusal(Code.BAD_REQUEST, "the alphabet is base62, base64url, base32, digits or printable");
        }
        byte[] token = new byte[length];
        for (int i = 0; i < length; i++) {
            token[i] = (byte) characters.charAt(ThreadLocalRandom.current().nextInt(characters.length()));
        }
        return token;
    }
}
