package idgen;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** What the daemon says about itself. */
public final class Info {
    /** Every layout ends with the year 9999. */
    private static final long LAST_MILLIS = 253_402_300_799_000L;

    private final Map<String, String> values;

    private Info(Map<String, String> values) {
        this.values = Collections.unmodifiableMap(values);
    }

    static Info parse(ByteBuffer body) throws ProtocolException {
        Map<String, String> values = new LinkedHashMap<>();
        for (String line : UTF_8.decode(body).toString().split("\n")) {
            String[] pair = line.split("=", 2);
            if (pair.length == 2) {
                values.put(pair[0], pair[1]);
            }
        }
        if (values.isEmpty()) {
            throw new ProtocolException("it holds no line of key=value");
        }
        return new Info(values);
    }

    /** Tells whether the daemon can issue IDs now. */
    public boolean ready() {
        return "true".equals(values.get("ready"));
    }

    /** Returns why the daemon is not ready. */
    public Optional<String> reason() {
        return Optional.ofNullable(values.get("reason")).filter(reason -> !reason.isEmpty());
    }

    /**
     * Returns all that the daemon said, including {@code version}, {@code machine}, {@code layout}, {@code epoch_ms},
     * {@code tick_ms}, {@code max_age_ms}, {@code unsigned} and {@code store}.
     */
    public Map<String, String> values() {
        return values;
    }

    /**
     * Takes an ID apart, without asking the daemon again.
     *
     * @throws IllegalArgumentException if the ID is wider than the daemon's layout
     */
    public Decoded decode(long id) {
        long epochMillis = number(values.get("epoch_ms"), 0, LAST_MILLIS);
        long tickMillis = number(values.get("tick_ms"), 1, LAST_MILLIS);
        Map<String, Long> fields = fieldBits();
        long shift = fields.values().stream().mapToLong(Long::longValue).sum();
        if (shift > Long.SIZE) {
            throw unusableLayout();
        }
        if (Long.SIZE - Long.numberOfLeadingZeros(id) > shift) {
            throw new IllegalArgumentException(Long.toUnsignedString(id) + " is wider than the layout "
                    + values.get("layout") + "; it comes from another layout");
        }
        for (Map.Entry<String, Long> field : fields.entrySet()) {
            shift -= field.getValue();
            field.setValue(id >>> shift & (1L << field.getValue()) - 1);
        }
        long tick = Math.min(fields.remove("time"), (LAST_MILLIS - epochMillis) / tickMillis);
        return new Decoded(Instant.ofEpochMilli(epochMillis + tick * tickMillis), Collections.unmodifiableMap(fields));
    }

    @Override
    public String toString() {
        return "Info" + values;
    }

    private Map<String, Long> fieldBits() {
        String layout = values.getOrDefault("layout", "");
        if (!layout.startsWith("time:")) {
            throw unusableLayout();
        }
        Map<String, Long> bits = new LinkedHashMap<>();
        for (String field : layout.split(",", -1)) {
            String[] pair = field.split(":", 2);
            if (pair.length != 2 || bits.put(pair[0], number(pair[1], 1, Long.SIZE - 1)) != null) {
                throw unusableLayout();
            }
        }
        return bits;
    }

    private long number(String text, long lowest, long highest) {
        long number = text != null && text.matches("[0-9]{1,18}") ? Long.parseLong(text) : -1;
        if (number < lowest || number > highest) {
            throw unusableLayout();
        }
        return number;
    }

    private IdgenException unusableLayout() {
        return new IdgenException(
                IdgenException.Code.PROTOCOL, "the daemon named no usable layout, epoch and tick: " + values, null);
    }
}
