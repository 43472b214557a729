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

/** The bodies of the fake's replies. */
final class Values {
    private static final int INFO = 1;
    private static final int IDS = 2;
    private static final int SHARD_IDS = 3;
    private static final int SEQUENCE = 4;
    private static final int KEYS = 5;
    /** Keeps a reply within the protocol's limit. A client asks again for the rest. */
    private static final int MAX_ITEMS = 4096;

    private final Layout layout;
    private final Map<String, Long> sequences = new HashMap<>();
    private Refusal refusal;
    /** The time of the latest ID, and how many IDs its tick has given. */
    private Instant tick;
    private long used;
    private long keysGiven;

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
            reply.writeBytes(item(op, body));
        }
        return reply.toByteArray();
    }

    private byte[] item(int op, byte[] body) throws Refusal {
        return switch (op) {
            case IDS -> run(id(0));
            case SHARD_IDS -> run(id(checkShard(Integer.toUnsignedLong(ByteBuffer.wrap(body).getInt()))));
            case SEQUENCE -> run(sequences.merge(new String(body, UTF_8), 1L, Long::sum));
            case KEYS -> String.format(Locale.ROOT, "k%05x\n", ++keysGiven).getBytes(UTF_8);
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
}
