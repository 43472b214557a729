import type { Op, Parser } from "./wire.js";

/** A wish for n items of one op. */
export interface Request<T> {
  op: Op;
  n: number;
  body: Buffer | undefined;
  parse: Parser<T[]>;
}

/** Where a client gets its values from: the daemon, or a test's fake. */
export interface Source {
  next(signal?: AbortSignal): bigint | Promise<bigint>;
  ids(n: number, after: bigint | undefined, signal?: AbortSignal): Promise<bigint[]>;
  items<T>(request: Request<T>, signal?: AbortSignal): Promise<T[]>;
}

/** The fakes that are in force. The last one answers for every client. */
export const fakes: Source[] = [];
