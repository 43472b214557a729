package idgen;

import java.time.Instant;
import java.util.Map;

/**
 * An ID taken apart.
 *
 * @param time the start of the ID's tick
 * @param fields the other fields by name, such as {@code machine} and {@code counter}, from the highest bits down
 */
public record Decoded(Instant time, Map<String, Long> fields) {
}
