package idgen.testing;

import idgen.IdgenException.Code;
import java.util.List;

/** An answer of the fake that holds no values. */
final class Refusal extends Exception {
    private static final long serialVersionUID = 1L;
    /** The daemon's statuses, which count from 1. */
    private static final List<Code> STATUSES = List.of(Code.BAD_REQUEST, Code.UNSUPPORTED, Code.NOT_FOUND,
            Code.NO_LEASE, Code.CLOCK, Code.BUSY, Code.STORE, Code.EXHAUSTED, Code.BLOCKED);

    private final int status;

    Refusal(Code code, String message) {
        super(message);
        status = STATUSES.indexOf(code) + 1;
        if (status == 0) {
            throw new IllegalArgumentException("a daemon never answers " + code + "; use one of " + STATUSES);
        }
    }

    int status() {
        return status;
    }
}
