import { Connection } from "./connection.js";
import type { Outcome, Task } from "./deadline.js";
import * as wire from "./wire.js";

const NONE = -1n;

/** Keeps a connection to the daemon, and keeps IDs rising from one connection to the next. */
export class Session {
  readonly #socket?: string;
  #connection?: Connection;
  #lastId = NONE;
  #ordered?: Connection; // the connection that is known to issue above #lastId

  constructor(socket?: string) {
    this.#socket = socket;
  }

  get path(): string {
    return this.#socket || process.env.IDGEN_SOCKET || "/run/idgen.sock";
  }

  disconnect(): void {
    this.#connection?.close();
  }

  ask<T>(op: wire.Op, count: number, body: Buffer | undefined, parse: wire.Parser<T>): Task<T> {
    return ({ resolve, reject }) =>
      this.#connect().send(wire.request(op, count, body), {
        resolve: (reply) => {
          resolve(parse(reply, count));
        },
        reject,
      });
  }

  askIds(count: number, after: bigint | undefined, outcome: Outcome<wire.Run[]>): () => void {
    const connection = this.#connect();
    const asked = after ?? NONE;
    const sent = connection === this.#ordered ? asked : max(asked, this.#lastId);
    let body;
    if (sent !== NONE) {
      body = Buffer.allocUnsafe(8);
      body.writeBigUInt64BE(sent);
    }
    return connection.send(wire.request(wire.Op.Ids, count, body), {
      resolve: (reply) => {
        const runs = wire.runs(reply, count, max(sent, this.#lastId));
        this.#lastId = runs.at(-1)?.last ?? NONE;
        this.#ordered = connection;
        outcome.resolve(runs);
      },
      reject: (error) => {
        // Order across a restart is a courtesy, not worth an outage.
        const forget = error?.code === "CLOCK" && sent !== asked;
        if (forget && connection !== this.#ordered) this.#lastId = NONE;
        outcome.reject(forget ? undefined : error);
      },
    });
  }

  #connect(): Connection {
    if (!this.#connection || this.#connection.closed) this.#connection = new Connection(this.path);
    return this.#connection;
  }
}

function max(a: bigint, b: bigint): bigint {
  return a > b ? a : b;
}
