import type { Outcome, Task } from "./call.js";
import { Connection, type Dial } from "./connection.js";
import * as wire from "./wire.js";
import { NO_ID, Op } from "./wire.js";

/** A place for one connection, which is made when first needed, and again when it has closed. */
export interface Line {
  dial: Dial;
  connection?: Connection;
}

/** A reply to IDS. */
export interface Ids {
  runs: wire.Run[];
  /** Whether the lane or nextSync has meanwhile given an ID that is not below all these. */
  overtaken: boolean;
}

/** Sends requests, and keeps IDs rising from one connection to the next. */
export class Session {
  /** The highest ID that the client has received or worked out. */
  lastId = NO_ID;
  /** How many replies have arrived, of any status. */
  replies = 0;
  readonly #socket?: string;
  readonly #beforeForgetting: () => void;

  constructor(socket: string | undefined, beforeForgetting: () => void) {
    this.#socket = socket;
    this.#beforeForgetting = beforeForgetting;
  }

  get path(): string {
    return this.#socket || process.env.IDGEN_SOCKET || "/run/idgen.sock";
  }

  ask<T>(line: Line, op: Op, count: number, parse: wire.Parser<T>, body?: Buffer): Task<T> {
    return ({ resolve, reject }) =>
      this.#connect(line).send(wire.request(op, count, body), {
        resolve: (reply) => resolve(parse(reply, count)),
        reject,
      });
  }

  askIds(line: Line, count: number, after: bigint | undefined, outcome: Outcome<Ids>): () => void {
    const connection = this.#connect(line);
    const asked = after ?? NO_ID;
    // A connection's IDs rise, so the daemon needs to hear only of one from elsewhere.
    const sent = this.lastId > connection.highestId ? max(asked, this.lastId) : asked;
    const body = sent === NO_ID ? undefined : wire.uint64s(sent);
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

  #connect(line: Line): Connection {
    if (!line.connection || line.connection.closed) {
      line.connection = new Connection(line.dial, this.path, () => this.replies++);
    }
    return line.connection;
  }
}

function max(a: bigint, b: bigint): bigint {
  return a > b ? a : b;
}
