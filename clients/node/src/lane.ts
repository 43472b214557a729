import { connect, type Socket } from "node:net";
import { monotonicMs } from "./clock.js";
import { askRequest, parseGrant, returnRequest, type Grant } from "./grant.js";
import type { Session } from "./session.js";

const FIRST_ASK_MS = 100;
const RETRY_MS = 1000;
const RETRY_UNSUPPORTED_MS = 60_000;
const UNSUPPORTED = "d102"; // how a reply with that status starts

/** Keeps a lane, on a connection of its own that no call waits for. */
export class Lane {
  grant?: Grant;
  readonly #session: Session;
  readonly #maxDriftMs: number;
  #socket?: Socket;
  #asking?: NodeJS.Immediate;
  #bornMs?: number;
  #skewMs = Infinity; // the wall clock minus the monotonic one
  #dueMs = Infinity; // when to ask next
  #askedAtMs?: number; // set while an ask is unanswered

  constructor(session: Session, maxAgeMs: number) {
    this.#session = session;
    this.#maxDriftMs = Math.min(Math.max(maxAgeMs, 2), Number.MAX_VALUE);
  }

  /** Watches for a step of the clock, and asks if that is due. Returns the wall clock's time. */
  tend(nowMs: number): number {
    let wallMs = Date.now();
    const driftMs = wallMs - nowMs - this.#skewMs;
    if (driftMs > this.#maxDriftMs || -driftMs > this.#maxDriftMs) wallMs = this.#checkClocks();
    if (nowMs >= this.#dueMs) this.#askSoon();
    return wallMs;
  }

  /** Forgets the lane and returns it to the daemon. The next call may ask for another. */
  giveUp(): void {
    this.grant = undefined;
    const socket = this.#socket;
    this.#socket = undefined;
    this.#askedAtMs = undefined;
    this.#dueMs = (this.#bornMs ?? Infinity) + FIRST_ASK_MS;
    clearImmediate(this.#asking);
    socket?.write(returnRequest(this.#session.lastId));
    socket?.destroy();
  }

  #checkClocks(): number {
    const nowMs = monotonicMs(); // the thread may have been paused between its first readings
    const wallMs = Date.now();
    if (Math.abs(wallMs - nowMs - this.#skewMs) > this.#maxDriftMs) {
      this.giveUp();
      this.#dueMs = this.#bornMs === undefined ? nowMs + FIRST_ASK_MS : 0;
      this.#bornMs ??= nowMs;
      this.#skewMs = wallMs - nowMs;
    }
    return wallMs;
  }

  // The ask runs on a fresh stack, and after the caller has had its ID.
  #askSoon(): void {
    this.#asking = setImmediate(() => {
      const nowMs = monotonicMs();
      this.#socket ??= this.#connect();
      this.#socket.write(askRequest(Date.now(), nowMs - (this.#bornMs ?? nowMs)));
      this.#askedAtMs = nowMs;
    });
    this.#dueMs = Infinity;
  }

  #connect(): Socket {
    const socket = connect({ path: this.#session.path }).unref();
    const receive = (reply?: Buffer) => {
      if (socket === this.#socket) this.#receive(reply);
    };
    const lost = () => {
      receive();
    };
    return socket.on("data", receive).on("error", lost).on("end", lost);
  }

  #receive(reply?: Buffer): void {
    const grant = reply && parseGrant(reply);
    if (grant && this.#askedAtMs !== undefined) {
      this.grant = grant;
      this.#dueMs = this.#askedAtMs + grant.renewMs;
    } else {
      clearImmediate(this.#asking);
      this.#socket?.destroy();
      this.#socket = undefined;
      const unsupported = reply?.toString("hex", 0, 2) === UNSUPPORTED;
      this.#dueMs = monotonicMs() + (unsupported ? RETRY_UNSUPPORTED_MS : RETRY_MS);
    }
    this.#askedAtMs = undefined;
  }
}
