import type { IdgenError } from "./errors.js";

const MAX_PAUSE_MS = 100;

/** What a request has been through, before its latest failure. */
export interface History {
  failures: number;
  pauses: number;
  /** Whether this is a quick attempt, which never pauses. */
  quick: boolean;
  /** Whether an earlier call for the same counter has waited out STORE. */
  counterFailing: boolean;
}

/** The rule for trying again. Returns the pause in milliseconds, which may be 0, or "fail". */
export function afterFailure(error: IdgenError, history: History): number | "fail" {
  if (!error.retryable || (error.code === "STORE" && history.counterFailing)) return "fail";
  if (error.code === "CONNECTION" && history.failures === 0) return 0;
  return history.quick ? "fail" : Math.min(2 ** history.pauses, MAX_PAUSE_MS);
}
