import { Connection } from "./connection.js";
import type { Outcome, Task } from "./deadline.js";
import * as wire from "./wire.js";
import { NO_ID, Op } from "./wire.js";

/** A reply to IDS. */
export interface Ids {
  runs: wire.Run[];
  /** Whether the lane gave an ID while the request was under way that is not below all these. */
  overtaken: boolean;
}

/** Keeps the connections for requests, and keeps IDs rising from one connection to the next. */
export class Session {
  /** The highest ID that the client has received or worked out. */
  lastId = NO_ID;
  /** How many replies have arrived, of any status. */
  replies = 0;
  readonly #socket?: string;
  readonly #beforeForgetting: () => void;
  // Requests that may wait for the store have their own connection, so that IDs pass them.
  readonly #connections: { main?: Connection; store?: Connection } = {};

  constructor(socket: string | undefined, beforeForgetting: () => void) {
    this.#socket = socket;
    this.#beforeForgetting = beforeForgetting;
  }

  get path(): string {
    return this.#socket || process.env.IDGEN_SOCKET || "/run/idgen.sock";
  }

  disconnect(): void {
    this.#connections.main?.close();
    this.#connections.store?.close();
  }

  ask<T>(op: Op, count: number, body: Buffer | undefined, parse: wire.Parser<T>): Task<T> {
    return ({ resolve, reject }) =>
      this.#connect(op).send(wire.request(op, count, body), {
        resolve: (reply) => {
          resolve(parse(reply, count));
        },
        reject,
      });
  }

  askIds(count: number, after: bigint | undefined, outcome: Outcome<Ids>): () => void {
    const connection = this.#connect(Op.Ids);
    const asked = after ?? NO_ID;
    // A connection's IDs rise, so the daemon needs to hear only of one from elsewhere.
    const sent = this.lastId > connection.highestId ? max(asked, this.lastId) : asked;
    let body;
    if (sent !== NO_ID) {
      body = Buffer.allocUnsafe(8);
      body.writeBigUInt64BE(sent);
    }
    return connection.send(wire.request(Op.Ids, count, body), {
      resolve: (reply) => {
        const runs = wire.runs(reply, count, max(sent, connection.highestId));
        const overtaken = runs.some((run) => run.first <= this.lastId);
        connection.highestId = runs.at(-1)?.last ?? NO_ID;
        this.lastId = max(this.lastId, connection.highestId);
        outcome.resolve({ runs, overtaken });
      },
      reject: (error) => {
        // Order across a restart is a courtesy, not worth an outage.
        const forget = error?.code === "CLOCK" && sent !== asked;
        if (forget && this.lastId > connection.highestId) {
          this.#beforeForgetting();
          this.lastId = NO_ID;
        }
        outcome.reject(forget ? undefined : error);
      },
    });
  }

  #connect(op: Op): Connection {
    const use = op === Op.Sequence || op === Op.Keys ? "store" : "main";
    let connection = this.#connections[use];
    if (!connection || connection.closed) {
      connection = new Connection(this.path, () => this.replies++);
      this.#connections[use] = connection;
    }
    return connection;
  }
}

function max(a: bigint, b: bigint): bigint {
  return a > b ? a : b;
}
