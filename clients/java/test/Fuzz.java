import static java.nio.charset.StandardCharsets.UTF_8;

import idgen.PublicIdException;
import idgen.PublicIds;
import java.util.List;

/** Jazzer's target for the parser of public IDs. */
public final class Fuzz {
    private static final PublicIds USERS = new PublicIds("user", List.of("0f".repeat(32)));
    private static final String VALID = USERS.encode(1);

    private Fuzz() {
    }

    /** Tries the input alone, and in place of the end of a valid text. */
    public static void fuzzerTestOneInput(byte[] input) {
        String text = new String(input, UTF_8);
        check(text);
        check(VALID.substring(0, Math.max(VALID.length() - text.length(), 0)) + text);
    }

    private static void check(String text) {
        try {
            if (!USERS.encode(USERS.decode(text)).equals(text)) {
                throw new AssertionError("an ID has the second spelling " + text);
            }
        } catch (PublicIdException refused) {
            // Any other exception is a finding.
        }
    }
}
