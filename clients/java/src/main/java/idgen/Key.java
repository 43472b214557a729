package idgen;

import java.time.Instant;
import java.util.Optional;

/**
 * A short key from a pool.
 *
 * @param text the key itself
 * @param expires when the key stops being yours; empty if never
 */
public record Key(String text, Optional<Instant> expires) {
}
