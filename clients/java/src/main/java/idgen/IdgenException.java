package idgen;

import java.util.Arrays;
import java.util.OptionalInt;

/** A failed call. {@link #code} tells the kind of failure, and the message names its cause and remedy. */
public final class IdgenException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final int NO_STATUS = 0;

    /** The kind of failure. */
    private final Code code;
    /** The status byte of the reply, if there was one. */
    private final int status;

    /** A refusal by the daemon. */
    IdgenException(int status, String message) {
        super(message);
        this.status = status;
        code = Arrays.stream(Code.values()).filter(known -> known.status == status).findAny().orElse(Code.UNKNOWN);
    }

    /** A failure that the client found. */
    IdgenException(Code code, String message, Throwable cause) {
        super(message, cause);
        this.code = code;
        status = code.status;
    }

    /** Returns the kind of failure. */
    public Code code() {
        return code;
    }

    /** Returns the status number, for the codes that are statuses of the daemon. */
    public OptionalInt status() {
        return status == NO_STATUS ? OptionalInt.empty() : OptionalInt.of(status);
    }

    /** Tells whether the same call may succeed later without anyone's help. The client has already retried it. */
    public boolean isRetryable() {
        return switch (code) {
            case NO_LEASE, CLOCK, BUSY, STORE, CONNECTION, TIMEOUT -> true;
            default -> false;
        };
    }

    @Override
    public String getMessage() {
        return (code == Code.UNKNOWN ? "STATUS_" + status : code) + ": " + super.getMessage();
    }

    /** The kinds of failure: first the daemon's statuses, then those that the client finds. */
    public enum Code {
        /** A bad count, name or alphabet. */
        BAD_REQUEST(1),
        /** The daemon, or its layout, lacks this kind of ID. */
        UNSUPPORTED(2),
        /** No such sequence or pool, or a shard that this host does not serve. */
        NOT_FOUND(3),
        /** The daemon has no usable machine number now. */
        NO_LEASE(4),
        /** The daemon's clock is behind. */
        CLOCK(5),
        /** The daemon is at capacity, or shutting down. */
        BUSY(6),
        /** The daemon's store is needed and does not answer. */
        STORE(7),
        /** The time field, sequence or pool is used up. */
        EXHAUSTED(8),
        /** An operator must act first. */
        BLOCKED(9),
        /** A status that is newer than this client; see {@link IdgenException#status}. */
        UNKNOWN(NO_STATUS),
        /** No connection could be made or kept. */
        CONNECTION(NO_STATUS),
        /** The deadline passed without an answer. */
        TIMEOUT(NO_STATUS),
        /** The reply broke the protocol. */
        PROTOCOL(NO_STATUS),
        /** The calling thread was interrupted. Its interrupt status is still set. */
        INTERRUPTED(NO_STATUS);

        private final int status;

        Code(int status) {
            this.status = status;
        }
    }
}
