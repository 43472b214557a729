import { connect, type Socket } from "node:net";
import type { Outcome } from "./deadline.js";
import { ConnectionError, DaemonError, ProtocolError, type IdgenError } from "./errors.js";
import * as wire from "./wire.js";

const LIKELY_CAUSES: Record<string, string> = {
  ENOENT: "no such file; is the daemon running? If it listens elsewhere, set IDGEN_SOCKET",
  ECONNREFUSED: "nothing listens there; is the daemon running?",
  EACCES: "permission denied; see the daemon's --socket-mode and --socket-group",
  EAGAIN: "the daemon is not accepting connections; is it paused or overloaded?",
};

/** One socket, on which requests are pipelined. Once closed it stays closed. */
export class Connection {
  /** The highest ID in its replies to IDS. */
  highestId = wire.NO_ID;
  readonly #socket: Socket;
  readonly #onReply: () => void;
  readonly #path: string;
  readonly #pending = new Set<Outcome<Buffer>>(); // in the order of their requests
  #received: Buffer = Buffer.alloc(0);

  constructor(path: string, onReply: () => void) {
    this.#onReply = onReply;
    this.#path = path;
    this.#socket = connect({ path }).unref();
    this.#socket.on("data", (chunk) => {
      this.#receive(chunk);
    });
    const lost = (cause?: NodeJS.ErrnoException) => {
      const message =
        cause?.syscall === "connect"
          ? `cannot connect to idgen at ${path}: ${LIKELY_CAUSES[cause.code ?? ""] ?? cause.message}`
          : `idgen at ${path} closed the connection; see the daemon's log`;
      this.close(new ConnectionError(message, cause && { cause }));
    };
    this.#socket.on("error", lost).on("end", lost);
  }

  get closed(): boolean {
    return this.#socket.destroyed;
  }

  /** Sends a request, and returns what abandons it. If `resolve` throws, the reply is nonsense. */
  send(frame: Buffer, outcome: Outcome<Buffer>): () => void {
    this.#pending.add(outcome);
    if (!this.#socket.writableCorked) {
      this.#socket.cork(); // one write for all the requests of this turn of the event loop
      process.nextTick(() => {
        this.#socket.uncork();
      });
    }
    this.#socket.write(frame);
    return () => {
      if (this.#pending.delete(outcome)) this.close();
    };
  }

  /** Without an error, the calls that were waiting here start again on another connection. */
  close(error?: IdgenError): void {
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
