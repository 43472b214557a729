package idgen;

import static java.nio.charset.StandardCharsets.US_ASCII;

import idgen.PublicIdException.Kind;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Turns the IDs of one type into texts such as {@code user_3effpnk8s1mcewvtb7efwb58e2} and back, with no daemon. A text
 * reveals nothing of its ID, and cannot be forged without a key. An instance is safe to share between threads.
 *
 * <p>A missing or bad key gives {@link IllegalStateException}. As in {@link Client}, all 64 bits of an ID count.
 */
public final class PublicIds {
    private static final String VARIABLE = "IDGEN_PUBLIC_KEYS";
    private static final String DIGITS = "0123456789abcdefghjkmnpqrstvwxyz";
    private static final int LENGTH = 26;
    private static final String PREFIX = "[a-z](?:[a-z_]{0,61}[a-z])?";
    private static final Pattern TEXT = Pattern.compile("(" + PREFIX + ")_([0-7][" + DIGITS + "]{25})");
    private static final Pattern KEY = Pattern.compile("[^,\\s]+");
    private static final byte TAG = 1;
    private static final byte MASK = 2;

    private final String prefix;
    /** Null until they are first needed, if they come from the environment. */
    private volatile List<SecretKeySpec> keys;

    /**
     * Uses the keys in {@code IDGEN_PUBLIC_KEYS}, which is read at first use. Commas or white space separate them.
     *
     * @param prefix 1 to 63 lower-case letters and underscores, with a letter at each end
     */
    public PublicIds(String prefix) {
        if (!prefix.matches(PREFIX)) {
            // It is not quoted, in case a key was given in its place.
            throw new IllegalArgumentException(
                    "a prefix has 1 to 63 lower-case letters and underscores, with a letter at each end, as in user");
        }
        this.prefix = prefix;
    }

    /** Uses the given keys, of 64 hexadecimal digits each. The first encodes, and all decode. */
    public PublicIds(String prefix, List<String> keys) {
        this(prefix);
        this.keys = parse(keys, "the list of keys");
    }

    /** Returns the one text that the first key gives this ID. */
    public String encode(long id) {
        Mac mac = mac(keys().get(0));
        long high = hash(mac, TAG, id);
        long low = id ^ hash(mac, MASK, high);
        char[] digits = new char[LENGTH];
        for (int i = LENGTH - 1; i >= 0; i--) {
            digits[i] = DIGITS.charAt((int) low & 31);
            low = low >>> 5 | high << 59;
            high >>>= 5;
        }
        return prefix + "_" + new String(digits);
    }

    /**
     * Returns the ID behind a text.
     *
     * @throws PublicIdException unless one of the keys made the text, under this prefix
     */
    public long decode(String text) {
        List<SecretKeySpec> candidates = keys();
        Matcher parts = TEXT.matcher(text);
        if (!parts.matches()) {
            throw new PublicIdException(Kind.MALFORMED,
                    "not a public ID: it must be " + prefix + "_ and 26 lower-case letters and digits");
        }
        if (!prefix.equals(parts.group(1))) {
            throw new PublicIdException(Kind.WRONG_PREFIX,
                    "the public ID has the prefix " + parts.group(1) + ", where " + prefix + " is needed");
        }
        long tag = 0;
        long body = 0;
        for (char digit : parts.group(2).toCharArray()) {
            tag = tag << 5 | body >>> 59;
            body = body << 5 | DIGITS.indexOf(digit);
        }
        for (SecretKeySpec key : candidates) {
            Mac mac = mac(key);
            long id = body ^ hash(mac, MASK, tag);
            if (hash(mac, TAG, id) == tag) { // One word is compared in constant time.
                return id;
            }
        }
        throw new PublicIdException(Kind.WRONG_TAG, "the public ID is mistyped, forged or made with another key");
    }

    private List<SecretKeySpec> keys() {
        if (keys == null) {
            String value = System.getenv().getOrDefault(VARIABLE, "");
            keys = parse(KEY.matcher(value).results().map(MatchResult::group).toList(), VARIABLE);
        }
        return keys;
    }

    private static List<SecretKeySpec> parse(List<String> texts, String source) {
        if (texts.isEmpty()) {
            throw new IllegalStateException(source + " holds no key; make one with `idgen public keygen`");
        }
        List<SecretKeySpec> parsed = new ArrayList<>();
        for (String text : texts) {
            if (text == null || !text.matches("[0-9a-fA-F]{64}")) {
                throw new IllegalStateException("key " + (parsed.size() + 1) + " of " + source
                        + " is not 64 hexadecimal digits; make one with `idgen public keygen`");
            }
            parsed.add(new SecretKeySpec(HexFormat.of().parseHex(text), "HmacSHA256"));
        }
        return parsed;
    }

    private static Mac mac(SecretKeySpec key) {
        try {
            Mac mac = Mac.getInstance(key.getAlgorithm());
            mac.init(key);
            return mac;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("public IDs need HmacSHA256; check the security providers", e);
        }
    }

    private long hash(Mac mac, byte purpose, long value) {
        ByteBuffer message = ByteBuffer.allocate(prefix.length() + 10)
                .put(purpose).put(prefix.getBytes(US_ASCII)).put((byte) 0).putLong(value);
        return ByteBuffer.wrap(mac.doFinal(message.array())).getLong();
    }
}
