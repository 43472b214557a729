package idgen;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A short key from a pool.
 *
 * @param text the key itself
 * @param expires when the key stops being yours; empty if never
 */
public record Key(String text, Optional<Instant> expires) {
    /** Reads the body of a reply, which must hold 1 to {@code count} keys. */
    static List<Key> parse(ByteBuffer body, int count) throws ProtocolException {
        if (body.remaining() <= Long.BYTES || body.get(body.limit() - 1) != '\n') {
            throw new ProtocolException("it is not an expiry followed by lines of keys");
        }
        Optional<Instant> expires = Optional.of(body.getLong()).filter(ms -> ms != 0).map(Instant::ofEpochMilli);
        List<String> texts = List.of(UTF_8.decode(body.limit(body.limit() - 1)).toString().split("\n", -1));
        if (texts.contains("") || texts.size() > count) {
            throw new ProtocolException("a key is empty, or goes past the " + count + " asked for");
        }
        return texts.stream().map(text -> new Key(text, expires)).toList();
    }
}
