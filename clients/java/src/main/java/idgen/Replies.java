package idgen;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/** Reads the bodies of replies that list their items one by one. */
final class Replies {
    private Replies() {
    }

    static List<UUID> uuids(ByteBuffer body) throws ProtocolException {
        return split(body, 16, bytes -> {
            ByteBuffer halves = ByteBuffer.wrap(bytes);
            return new UUID(halves.getLong(), halves.getLong());
        });
    }

    static List<String> objectIds(ByteBuffer body) throws ProtocolException {
        return split(body, 12, HexFormat.of()::formatHex);
    }

    static List<Key> keys(ByteBuffer body) throws ProtocolException {
        if (body.remaining() <= Long.BYTES || body.get(body.limit() - 1) != '\n') {
            throw new ProtocolException("it is not an expiry followed by lines of keys");
        }
        long expiryMillis = body.getLong();
        Optional<Instant> expires = Optional.of(expiryMillis).filter(ms -> ms != 0).map(Instant::ofEpochMilli);
        List<Key> keys = new ArrayList<>();
        for (String text : UTF_8.decode(body.limit(body.limit() - 1)).toString().split("\n", -1)) {
            if (text.isEmpty()) {
                throw new ProtocolException("a key is empty");
            }
            keys.add(new Key(text, expires));
        }
        return keys;
    }

    static <T> List<T> split(ByteBuffer body, int itemBytes, Function<byte[], T> convert) throws ProtocolException {
        if (!body.hasRemaining() || body.remaining() % itemBytes != 0) {
            throw new ProtocolException(body.remaining() + " bytes are not a list of items of " + itemBytes + " each");
        }
        List<T> items = new ArrayList<>(body.remaining() / itemBytes);
        byte[] item = new byte[itemBytes];
        while (body.hasRemaining()) {
            body.get(item);
            items.add(convert.apply(item));
        }
        return items;
    }

    static <T> List<T> atMost(int count, List<T> items) throws ProtocolException {
        if (items.size() > count) {
            throw new ProtocolException("it holds " + items.size() + " items, for " + count + " asked for");
        }
        return items;
    }
}
