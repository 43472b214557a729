package idgen;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How long one call may take. A flaw in {@code IDGEN_TIMEOUT} is kept for the calls to report. */
record CallTimeout(long nanos, Optional<String> flaw) {
    private static final double MAX_MILLIS = 86_400_000;

    static CallTimeout of(Duration limit) {
        return new CallTimeout(TimeUnit.NANOSECONDS.convert(limit), Optional.empty());
    }

    static CallTimeout fromEnvironment() {
        String text = System.getenv("IDGEN_TIMEOUT");
        if (text == null || text.isEmpty()) {
            return of(Duration.ofSeconds(5));
        }
        Matcher parts = Pattern.compile("([0-9]+(?:\\.[0-9]+)?)(ms|s)").matcher(text);
        if (parts.matches()) {
            double millis = Double.parseDouble(parts.group(1)) * ("s".equals(parts.group(2)) ? 1000 : 1);
            if (millis >= 1 && millis <= MAX_MILLIS) {
                return of(Duration.ofNanos(Math.round(millis * 1e6)));
            }
        }
        String flaw = "IDGEN_TIMEOUT is \"" + text + "\": use a time from 1ms to 86400s, such as 250ms or 1.5s";
        return new CallTimeout(0, Optional.of(flaw));
    }

    void checkValid() {
        if (flaw.isPresent()) {
            throw new IllegalArgumentException(flaw.get());
        }
    }
}
