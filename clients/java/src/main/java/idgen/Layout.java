package idgen;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What the bits of an ID mean. A layout never changes, and needs no daemon. */
public final class Layout {
    /** Every layout ends with the year 9999. */
    private static final Instant END = Instant.ofEpochMilli(253_402_300_799_000L);
    private static final long START_OF_2026 = 1_767_225_600_000L;
    private static final String SAMPLE = "time:41,machine:10,counter:12";
    private static final Pattern FIELD = Pattern.compile("\\s*(\\w+)\\s*:\\s*([1-9][0-9]?)\\s*");
    private static final Map<String, Preset> PRESETS = new TreeMap<>(Map.of(
            "thread", new Preset("time:41,machine:10,thread:3,counter:10", 1, START_OF_2026),
            "snowflake", new Preset(SAMPLE, 1, START_OF_2026),
            "instagram", new Preset("time:41,shard:13,counter:10", 1, START_OF_2026),
            "pods", new Preset("time:41,machine:13,counter:9", 1, START_OF_2026),
            "compact56", new Preset("time:41,machine:8,thread:2,counter:4", 1, START_OF_2026),
            "js53", new Preset("time:37,machine:8,counter:8", 10, START_OF_2026),
            "sonyflake", new Preset("time:39,counter:8,machine:16", 10, START_OF_2026),
            "twitter", new Preset("time:41,datacenter:5,worker:5,counter:12", 1, 1_288_834_974_657L),
            "discord", new Preset("time:42,worker:5,process:5,counter:12", 1, 1_420_070_400_000L)));

    private final Map<String, Integer> fields;
    private final long epochMillis;
    private final long tickMillis;
    private final boolean unsigned;

    private Layout(Map<String, Integer> fields, long epochMillis, long tickMillis, boolean unsigned) {
        this.fields = fields;
        this.epochMillis = epochMillis;
        this.tickMillis = tickMillis;
        this.unsigned = unsigned;
    }

    /**
     * Reads a preset's name, such as the default {@code thread}, or fields as in {@code time:41,machine:10,counter:12}.
     *
     * @throws IllegalArgumentException if the text is neither
     */
    public static Layout parse(String text) {
        String plain = text.strip().toLowerCase(Locale.ROOT);
        Preset preset = PRESETS.getOrDefault(plain, new Preset(plain, 1, START_OF_2026));
        return new Layout(parseFields(preset.fields()), preset.epochMillis(), preset.tickMillis(), false);
    }

    /** Returns this layout with another time for tick 0, as the daemon's {@code --epoch} sets it. */
    public Layout withEpoch(Instant epoch) {
        if (epoch.isBefore(Instant.EPOCH) || epoch.isAfter(END) || epoch.getNano() % 1_000_000 != 0) {
            throw new IllegalArgumentException("the epoch is " + epoch + "; use a whole millisecond from 1970 on");
        }
        return new Layout(fields, epoch.toEpochMilli(), tickMillis, unsigned);
    }

    /** Returns this layout with another length of a tick, as the daemon's {@code --tick} sets it. */
    public Layout withTick(Duration tick) {
        if (tick.isNegative() || tick.isZero() || tick.compareTo(Duration.ofSeconds(1)) > 0
                || tick.getNano() % 1_000_000 != 0) {
            throw new IllegalArgumentException("the tick is " + tick + "; use whole milliseconds from 1 ms to 1 s");
        }
        return new Layout(fields, epochMillis, tick.toMillis(), unsigned);
    }

    /** Returns this layout with or without the use of the sign bit, as the daemon's {@code --unsigned} sets it. */
    public Layout withUnsigned(boolean usesSignBit) {
        return new Layout(fields, epochMillis, tickMillis, usesSignBit);
    }

    /** Returns the width in bits of each field, from the highest to the lowest. The first is {@code time}. */
    public Map<String, Integer> fields() {
        return fields;
    }

    /** Returns the time of tick 0. */
    public Instant epoch() {
        return Instant.ofEpochMilli(epochMillis);
    }

    /** Returns the unit of the time field. */
    public Duration tick() {
        return Duration.ofMillis(tickMillis);
    }

    /** Tells whether IDs may use the sign bit. */
    public boolean unsigned() {
        return unsigned;
    }

    /**
     * Takes an ID apart.
     *
     * @throws IllegalArgumentException if the ID is wider than the layout
     */
    public Decoded decode(long id) {
        int shift = width(fields);
        if (Long.SIZE - Long.numberOfLeadingZeros(id) > shift) {
            throw new IllegalArgumentException(
                    Long.toUnsignedString(id) + " is wider than the layout " + this + "; it comes from another layout");
        }
        Map<String, Long> values = new LinkedHashMap<>();
        for (Map.Entry<String, Integer> field : fields.entrySet()) {
            shift -= field.getValue();
            values.put(field.getKey(), id >>> shift & (1L << field.getValue()) - 1);
        }
        return new Decoded(timeOf(Math.min(values.remove("time"), tickAt(END))), Collections.unmodifiableMap(values));
    }

    /**
     * Returns the lowest and the highest ID of the times from {@code from} to {@code to}, both included. A span that
     * reaches outside the layout's lifetime is cut to it.
     *
     * @throws IllegalArgumentException if the span runs backwards, or lies wholly outside the lifetime
     */
    public Bounds bounds(Instant from, Instant to) {
        if (to.isBefore(from)) {
            throw new IllegalArgumentException(from + " is after " + to + "; give the earlier time first");
        }
        long first = Math.max(tickAt(from), 0);
        long last = Math.min(tickAt(to), lastTick());
        if (first > last) {
            throw new IllegalArgumentException(
                    "no ID has such a time: the layout lasts from " + epoch() + " to " + timeOf(lastTick() + 1));
        }
        int shift = width(fields) - fields.get("time");
        return new Bounds(first << shift, last << shift | (1L << shift) - 1);
    }

    /** Returns the fields, as in {@code time:41,machine:10,counter:12}. */
    @Override
    public String toString() {
        return fields.entrySet().stream().map(field -> field.getKey() + ":" + field.getValue())
                .collect(Collectors.joining(","));
    }

    /** Returns -1 for any time before the epoch. */
    private long tickAt(Instant time) {
        if (time.isBefore(epoch())) {
            return -1;
        }
        return ((time.isAfter(END) ? END : time).toEpochMilli() - epochMillis) / tickMillis;
    }

    private Instant timeOf(long tick) {
        return Instant.ofEpochMilli(epochMillis + tick * tickMillis);
    }

    private long lastTick() {
        int signBits = width(fields) == Long.SIZE && !unsigned ? 1 : 0;
        return Math.min((1L << fields.get("time") - signBits) - 1, tickAt(END) - 1);
    }

    private static int width(Map<String, Integer> fields) {
        return fields.values().stream().mapToInt(Integer::intValue).sum();
    }

    private static Map<String, Integer> parseFields(String text) {
        if (!text.contains(":")) {
            throw new IllegalArgumentException("\"" + text + "\" is not a layout: use one of "
                    + String.join(", ", PRESETS.keySet()) + ", or fields such as " + SAMPLE);
        }
        Map<String, Integer> fields = new LinkedHashMap<>();
        for (String part : text.split(",", -1)) {
            Matcher field = FIELD.matcher(part);
            if (!field.matches() || Integer.parseInt(field.group(2)) >= Long.SIZE) {
                throw new IllegalArgumentException(
                        "\"" + part + "\" is not a field: write a name and 1 to 63 bits, as in machine:10");
            }
            if (fields.put(field.group(1), Integer.parseInt(field.group(2))) != null) {
                throw new IllegalArgumentException("the field " + field.group(1) + " appears twice; name it once");
            }
        }
        if (!"time".equals(fields.keySet().iterator().next())) {
            throw new IllegalArgumentException("the first field must be time, as in " + SAMPLE);
        }
        if (width(fields) > Long.SIZE) {
            throw new IllegalArgumentException("the fields add up to " + width(fields) + " bits; an ID has at most 64");
        }
        return Collections.unmodifiableMap(fields);
    }

    private record Preset(String fields, long tickMillis, long epochMillis) {
    }
}
