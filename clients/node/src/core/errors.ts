const STATUSES = [
  "BAD_REQUEST",
  "UNSUPPORTED",
  "NOT_FOUND",
  "NO_LEASE",
  "CLOCK",
  "BUSY",
  "STORE",
  "EXHAUSTED",
  "BLOCKED",
] as const;

/** The name of a status. One that is newer than this client is named by its number. */
export type StatusCode = (typeof STATUSES)[number] | `STATUS_${number}`;

const RETRYABLE = new Set<StatusCode>(["NO_LEASE", "CLOCK", "BUSY", "STORE"]);

/** The base of every failure to get an answer from the daemon. */
export abstract class IdgenError extends Error {
  abstract readonly code: StatusCode | "CONNECTION" | "TIMEOUT" | "PROTOCOL";
  /** Whether the same call may succeed later without anyone's help. */
  abstract readonly retryable: boolean;
}

/** A refusal by the daemon, with its message. */
export class DaemonError extends IdgenError {
  override readonly name = "DaemonError";
  readonly code: StatusCode;
  readonly retryable: boolean;

  constructor(
    readonly status: number,
    message: string,
  ) {
    const code = STATUSES[status - 1] ?? (`STATUS_${status}` as const);
    super(`${code}: ${message}`);
    this.code = code;
    this.retryable = RETRYABLE.has(code);
  }
}

export function refusalNamed(code: (typeof STATUSES)[number], message: string): DaemonError {
  return new DaemonError(STATUSES.indexOf(code) + 1, message);
}

/** The daemon could not be reached, or kept hanging up, until the deadline. */
export class ConnectionError extends IdgenError {
  override readonly name = "ConnectionError";
  readonly code = "CONNECTION";
  readonly retryable = true;
}

/** The daemon did not answer before the deadline. */
export class TimeoutError extends IdgenError {
  override readonly name = "TimeoutError";
  readonly code = "TIMEOUT";
  readonly retryable = true;
}

/** What answered on the socket does not speak idgen's protocol. */
export class ProtocolError extends IdgenError {
  override readonly name = "ProtocolError";
  readonly code = "PROTOCOL";
  readonly retryable = false;
}
