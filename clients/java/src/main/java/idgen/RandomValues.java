package idgen;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Locale;
import java.util.UUID;
import java.util.function.LongSupplier;

/** Makes one client's UUIDv7s, ObjectIDs and tokens, in the formats of docs/schemes.md. */
final class RandomValues {
    private static final int OBJECT_COUNTERS = 1 << 24;
    private static final String BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    private static final byte[] HEX_DIGITS = "0123456789abcdef".getBytes(ISO_8859_1);

    private final LongSupplier wallMillis;
    private long uuidMillis = -1;
    private long uuidCounter;
    /** The latest ObjectID in hexadecimal, of which only the counter changes for most calls. */
    private final byte[] objectText = new byte[24];
    private long objectSecond = -1;
    private long objectProcess;
    private int objectCounter;
    private int objectsLeft;

    RandomValues(LongSupplier wallMillis) {
        this.wallMillis = wallMillis;
    }

    /** The bits are milliseconds:48, version:4, counter:12, variant:2, counter:30, random:32. */
    UUID uuid7() {
        ByteBuffer random = ByteBuffer.wrap(randomBytes(10));
        long nowMillis = wallMillis.getAsLong();
        synchronized (this) {
            if (nowMillis > uuidMillis || ++uuidCounter >> 42 != 0) {
                uuidCounter = random.getLong(0) >>> 23; // which leaves at least half of its range
                uuidMillis = Math.max(nowMillis, uuidMillis + 1);
            }
            long low = Long.MIN_VALUE | uuidCounter << 34 >>> 2 | random.getInt(6) & 0xFFFF_FFFFL;
            return new UUID(uuidMillis << 16 | 0x7000 | uuidCounter >> 30, low);
        }
    }

    synchronized String objectId() {
        long second = wallMillis.getAsLong() / 1000;
        // The second never goes back, since the counters of an earlier one are forgotten.
        if (second > objectSecond || objectsLeft == 0) {
            renewObjectPrefix(second);
        }
        objectsLeft--;
        putHex(objectCounter++, 18, 24);
        return new String(objectText, ISO_8859_1);
    }

    private void renewObjectPrefix(long second) {
        if (objectSecond < 0) {
            long seed = ByteBuffer.wrap(randomBytes(8)).getLong();
            objectProcess = seed >>> 24;
            objectCounter = (int) seed;
        } else if (second <= objectSecond) {
            objectProcess++; // Unlike new random bytes, these cannot have been used.
        }
        long latest = Math.max(second, objectSecond);
        putHex(latest, 0, 8);
        putHex(objectProcess, 8, 18);
        objectSecond = latest;
        objectsLeft = OBJECT_COUNTERS;
    }

    private void putHex(long number, int start, int end) {
        for (int at = end - 1, shift = 0; at >= start; at--, shift += 4) {
            objectText[at] = HEX_DIGITS[(int) (number >>> shift) & 0xF];
        }
    }

    /** Checks the arguments of a token, and returns the characters of its alphabet. */
    static String characters(int length, String alphabet) {
        if (length < 16 || length > 128) {
            throw new IllegalArgumentException("a token has 16 to 128 characters, not " + length);
        }
        return switch (alphabet.toLowerCase(Locale.ROOT)) {
            case "", "base62" -> BASE62;
            case "base64url" -> BASE62 + "-_";
            case "base32" -> "0123456789abcdefghjkmnpqrstvwxyz";
            case "digits" -> "0123456789";
            case "printable" -> BASE62 + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
            default -> throw new IdgenException(IdgenException.Code.BAD_REQUEST, "\"" + alphabet
                    + "\" is not an alphabet: use base64url, base62, base32, digits or printable", null);
        };
    }

    static String token(int length, String characters) {
        int size = characters.length();
        // A byte beyond the last whole multiple of the alphabet would favour its first characters.
        int usable = 256 - 256 % size;
        char[] token = new char[length];
        int made = 0;
        while (made < length) {
            for (byte random : randomBytes(length - made + 4)) {
                if ((random & 0xFF) < usable && made < length) {
                    token[made++] = characters.charAt((random & 0xFF) % size);
                }
            }
        }
        return new String(token);
    }

    private static byte[] randomBytes(int count) {
        byte[] bytes = new byte[count];
        Source.RANDOM.nextBytes(bytes);
        return bytes;
    }

    /** Loaded at first use, which spares a program that only draws IDs the start of the security providers. */
    private static final class Source {
        static final SecureRandom RANDOM = new SecureRandom();
    }
}
