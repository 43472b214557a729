package idgen;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** What the daemon says about itself. */
public final class Info {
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
        return layout().decode(id);
    }

    /** Returns the daemon's layout, with its epoch and tick. */
    public Layout layout() {
        try {
            return Layout.parse(values.getOrDefault("layout", ""))
                    .withEpoch(Instant.ofEpochMilli(Long.parseLong(values.get("epoch_ms"))))
                    .withTick(Duration.ofMillis(Long.parseLong(values.get("tick_ms"))))
                    .withUnsigned("true".equals(values.get("unsigned")));
        } catch (IllegalArgumentException e) {
            throw new IdgenException(
                    IdgenException.Code.PROTOCOL, "the daemon named no usable layout, epoch and tick: " + values, e);
        }
    }

    @Override
    public String toString() {
        return "Info" + values;
    }
}
