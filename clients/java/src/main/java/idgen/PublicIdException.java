package idgen;

/** A text that is not one of a {@link PublicIds}. Answer a visitor with 404, whatever the {@link #kind}. */
public final class PublicIdException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    /** What is wrong with the text. */
    private final Kind kind;

    PublicIdException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    /** Returns what is wrong with the text. */
    public Kind kind() {
        return kind;
    }

    /** The ways in which a text can be wrong. */
    public enum Kind {
        /** It has the form of a public ID, but of another type. */
        WRONG_PREFIX,
        /** None of the keys made it. */
        WRONG_TAG,
        /** It does not have the form of a public ID. */
        MALFORMED
    }
}
