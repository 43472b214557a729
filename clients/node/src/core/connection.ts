import { connect } from "node:net";
import type { Outcome } from "./call.js";
import { ConnectionError, DaemonError, ProtocolError, type IdgenError } from "./errors.js";
import * as wire from "./wire.js";

const LIKELY_CAUSES: Record<string, string> = {
  ENOENT: "no such file; is the daemon running? If it listens elsewhere, set IDGEN_SOCKET",
  ECONNREFUSED: "nothing listens there; is the daemon running?",
  EACCES: "permission denied; see the daemon's --socket-mode and --socket-group",
  EAGAIN: "the daemon is not accepting connections; is it paused or overloaded?",
};

/** Hears what happens on a socket. */
export interface Listener {
  receive: (bytes: Buffer) => void;
  lost: (cause?: NodeJS.ErrnoException) => void;
}

/** Opens a socket that does not keep the process alive. */
export type Dial = (
  path: string,
  listener: Listener,
) => { write(frame: Buffer): void; destroy(): void };

export const dialSocket: Dial = (path, { receive, lost }) => {
  const socket = connect({ path }).unref().on("data", receive).on("error", lost).on("end", lost);
  return {
    write(frame) {
      if (!socket.writableCorked) {
        socket.cork(); // one write for all the requests that are made together
        void Promise.resolve().then(() => socket.uncork());
      }
      socket.write(frame);
    },
    destroy() {
      socket.uncork();
      socket.destroy();
    },
  };
};

/** One socket, on which requests are pipelined. Once closed it stays closed. */
export class Connection {
  /** The highest ID in its replies to IDS. */
  highestId = wire.NO_ID;
  closed = false;
  readonly #socket: ReturnType<Dial>;
  readonly #onReply: () => void;
  readonly #path: string;
  readonly #pending = new Set<Outcome<Buffer>>(); // in the order of their requests
  #received: Buffer = Buffer.alloc(0);

  constructor(dial: Dial, path: string, onReply: () => void) {
    this.#onReply = onReply;
    this.#path = path;
    this.#socket = dial(path, {
      receive: (chunk) => this.#receive(chunk),
      lost: (cause) => {
        const message =
          cause?.syscall === "connect"
            ? `cannot connect to idgen at ${path}: ${LIKELY_CAUSES[cause.code ?? ""] ?? cause.message}`
            : `idgen at ${path} closed the connection; see the daemon's log`;
        this.close(new ConnectionError(message, cause && { cause }));
      },
    });
  }

  /** Sends a request, and returns what abandons it. If `resolve` throws, the reply is nonsense. */
  send(frame: Buffer, outcome: Outcome<Buffer>): () => void {
    this.#pending.add(outcome);
    this.#socket.write(frame);
    return () => {
      if (this.#pending.delete(outcome)) this.close();
    };
  }

  /** Without an error, the calls that were waiting here start again on another connection. */
  close(error?: IdgenError): void {
    this.closed = true;
    this.#socket.destroy();
    const orphans = [...this.#pending];
    this.#pending.clear();
    for (const orphan of orphans) orphan.reject(error);
  }

  #receive(chunk: Buffer): void {
    let bytes = this.#received.length ? Buffer.concat([this.#received, chunk]) : chunk;
    for (const outcome of this.#pending) {
      if (bytes.length < wire.HEADER_BYTES) break;
      try {
        const { status, size } = wire.header(bytes);
        if (bytes.length < wire.HEADER_BYTES + size) break;
        const body = bytes.subarray(wire.HEADER_BYTES, wire.HEADER_BYTES + size);
        bytes = bytes.subarray(wire.HEADER_BYTES + size);
        this.#pending.delete(outcome);
        this.#onReply();
        if (status === 0) outcome.resolve(body);
        else outcome.reject(new DaemonError(status, body.toString()));
      } catch (error) {
        const what = (error as Error).message;
        this.#pending.delete(outcome);
        outcome.reject(
          new ProtocolError(`bad reply from ${this.#path}: ${what}; is that an idgen daemon?`),
        );
        this.close();
        return;
      }
    }
    this.#received = bytes;
    if (bytes.length > 0 && this.#pending.size === 0) this.close(); // nobody asked for them
  }
}
