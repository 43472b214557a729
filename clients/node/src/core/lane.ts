import { clearImmediate, monotonicMs, setImmediate, wallMs } from "./clock.js";
import { dialSocket, type Dial } from "./connection.js";
import { askRequest, laneId, parseGrant, returnRequest, type Grant } from "./grant.js";
import type { Session } from "./session.js";

const FIRST_ASK_MS = 100;
const MAX_BACK_MS = 10;
const RETRY_MS = 1000;
const RETRY_UNSUPPORTED_MS = 60_000;
const UNSUPPORTED = "d102"; // how a reply with that status starts

/** Keeps a lane, on a connection of its own that no call waits for. */
export class Lane {
  readonly #session: Session;
  readonly #maxDriftMs: number;
  readonly #burstBackMs: number;
  #backMs = 0; // how far back its IDs may lie; 0 until the client has had a burst
  #grant?: Grant;
  #socket?: ReturnType<Dial>;
  #asking?: NodeJS.Immediate;
  #bornMs?: number;
  #skewMs = Infinity; // the wall clock minus the monotonic one
  #dueMs = Infinity; // when to ask next
  #askedAtMs?: number; // set while an ask is unanswered

  constructor(session: Session, maxAgeMs: number) {
    this.#session = session;
    this.#maxDriftMs = Math.min(Math.max(maxAgeMs, 2), Number.MAX_VALUE);
    this.#burstBackMs = Math.min(Math.floor(maxAgeMs), MAX_BACK_MS);
  }

  /** When the lane ends on the wall clock, or 0 if there is none. */
  get endMs(): number {
    return this.#grant?.endMs ?? 0;
  }

  /** Keeps the lane up, and returns its next ID, unless it has none or the client is busy. */
  draw(nowMs: number, busy: boolean): bigint | undefined {
    let unixMs = wallMs();
    const driftMs = unixMs - nowMs - this.#skewMs;
    if (driftMs > this.#maxDriftMs || -driftMs > this.#maxDriftMs) unixMs = this.#checkClocks();
    if (nowMs >= this.#dueMs) this.#askSoon();

    const grant = this.#grant;
    if (!grant || busy) return undefined;
    const id = laneId(grant, unixMs, this.#session.lastId, this.#backMs);
    if (id !== undefined) this.#session.lastId = id;
    else if (unixMs >= grant.startMs && unixMs < grant.endMs) this.#backMs = this.#burstBackMs;
    return id;
  }

  /** Forgets the lane and returns it to the daemon. The next call may ask for another. */
  giveUp(): void {
    this.#grant = undefined;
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
    const unixMs = wallMs();
    if (Math.abs(unixMs - nowMs - this.#skewMs) > this.#maxDriftMs) {
      this.giveUp();
      this.#dueMs = this.#bornMs === undefined ? nowMs + FIRST_ASK_MS : 0;
      this.#bornMs ??= nowMs;
      this.#skewMs = unixMs - nowMs;
    }
    return unixMs;
  }

  // The ask runs on a fresh stack, and after the caller has had its ID.
  #askSoon(): void {
    this.#asking = setImmediate(() => {
      const nowMs = monotonicMs();
      this.#socket ??= this.#connect();
      this.#socket.write(askRequest(wallMs(), nowMs - (this.#bornMs ?? nowMs)));
      this.#askedAtMs = nowMs;
    });
    this.#dueMs = Infinity;
  }

  #connect(): ReturnType<Dial> {
    const receive = (reply?: Buffer) => {
      if (socket === this.#socket) this.#receive(reply);
    };
    const socket = dialSocket(this.#session.path, { receive, lost: () => receive() });
    return socket;
  }

  #receive(reply?: Buffer): void {
    const grant = reply && parseGrant(reply);
    if (grant && this.#askedAtMs !== undefined) {
      this.#grant = grant;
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
