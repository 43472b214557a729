package idgen;

/**
 * The two ends of a {@code BETWEEN}.
 *
 * @param lowest the lowest ID of a span of time
 * @param highest its highest
 */
public record Bounds(long lowest, long highest) {
}
