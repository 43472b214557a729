import * as check from "./arguments.js";
import { Daemon, only } from "./core/daemon.js";
import type { Info, Key, Source } from "./core/values.js";
import { formatFields, Layout, type Decoded } from "./layout.js";
import * as random from "./random.js";

/** The fakes that are in force. The first, which is the newest, answers for every client. */
export const fakes: Source[] = [];

export interface ClientOptions {
  /** The daemon's socket. By default IDGEN_SOCKET, else /run/idgen.sock. */
  socket?: string | undefined;
  /** How long a call may take, redials and retries included. By default IDGEN_TIMEOUT, else 5000. */
  timeoutMs?: number | undefined;
  /** How long prefetched IDs stay usable. 10 by default; 0 turns prefetch and the lane off. */
  maxAgeMs?: number | undefined;
}

export interface CallOptions {
  /** Ends the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface SequenceOptions extends CallOptions {
  /** The scope to draw from, if the sequence was made with --scoped. It starts on first use. */
  scope?: string | undefined;
}

export interface TokenOptions extends CallOptions {
  /** 16 to 128 characters; 32 by default. */
  length?: number | undefined;
  /** base62 (the default), base64url, base32, digits or printable. */
  alphabet?: string | undefined;
}

/** A client of the idgen daemon. It connects on first use, and never keeps an idle process alive. */
export class Client {
  readonly #daemon: Daemon;
  readonly #layouts = new WeakMap<Source, Layout>();

  constructor(options: ClientOptions = {}) {
    if (typeof options !== "object") {
      throw new TypeError("options must be an object, as in new Client({ socket: path })");
    }
    const { socket, timeoutMs, maxAgeMs = 10 } = options;
    if (socket !== undefined && typeof socket !== "string") {
      throw new TypeError("socket must be a path, as a string");
    }
    if (timeoutMs !== undefined && (typeof timeoutMs !== "number" || !(timeoutMs > 0))) {
      throw new RangeError(`timeoutMs must be a number above 0, not ${timeoutMs}`);
    }
    if (typeof maxAgeMs !== "number" || !(maxAgeMs >= 0)) {
      throw new RangeError(`maxAgeMs must be a number, 0 or more, not ${maxAgeMs}`);
    }
    this.#daemon = new Daemon(socket, timeoutMs, maxAgeMs);
  }

  /** The path that the client dials. */
  get socket(): string {
    return this.#daemon.session.path;
  }

  /** One ID, above every ID that this client had returned when the call began. */
  async next(options?: CallOptions): Promise<bigint> {
    options?.signal?.throwIfAborted();
    return this.#source.next(options?.signal);
  }

  /**
   * Like `next`, for code that cannot await, such as an ORM's default. When it needs the daemon,
   * it blocks the thread until the answer or the deadline.
   */
  nextSync(): bigint {
    return this.#source.nextSync();
  }

  /** Like `next`, as a decimal string, which is how IDs belong in JSON. */
  async nextString(options?: CallOptions): Promise<string> {
    return (await this.next(options)).toString();
  }

  /** n rising IDs. */
  async take(n: number, options?: CallOptions): Promise<bigint[]> {
    return this.#source.ids(check.count(n), undefined, options?.signal);
  }

  /** An ID above the given one, which may come from any host. */
  async after(id: bigint | string, options?: CallOptions): Promise<bigint> {
    return only(await this.#source.ids(1, check.id(id), options?.signal));
  }

  /** One ID that carries the given shard. */
  nextInShard(shard: number, options?: CallOptions): Promise<bigint> {
    return this.shardIds(shard, 1, options).then(only);
  }

  /** n IDs that carry the given shard. */
  async shardIds(shard: number, n: number, options?: CallOptions): Promise<bigint[]> {
    check.integer("shard", shard, 0, 2 ** 32 - 1);
    return this.#source.shardIds(shard, check.count(n), options?.signal);
  }

  /** The next value of a sequence. */
  nextInSequence(name: string, options?: SequenceOptions): Promise<bigint> {
    return this.sequence(name, 1, options).then(only);
  }

  /** n values of a sequence. */
  async sequence(name: string, n: number, options?: SequenceOptions): Promise<bigint[]> {
    if (options?.scope !== undefined) return this.scopedSequence(name, options.scope, n, options);
    return this.#source.sequence(check.name(name), check.count(n), options?.signal);
  }

  /** The next value of one scope of a sequence. */
  nextInScope(name: string, scope: string, options?: CallOptions): Promise<bigint> {
    return this.scopedSequence(name, scope, 1, options).then(only);
  }

  /** n values of one scope of a sequence. */
  async scopedSequence(
    name: string,
    scope: string,
    n: number,
    options?: CallOptions,
  ): Promise<bigint[]> {
    return this.#source.sequence(check.scoped(name, scope), check.count(n), options?.signal);
  }

  /** One short key from a pool. */
  nextKey(pool: string, options?: CallOptions): Promise<Key> {
    return this.keys(pool, 1, options).then(only);
  }

  /** n short keys from a pool. */
  async keys(pool: string, n: number, options?: CallOptions): Promise<Key[]> {
    return this.#source.keys(check.name(pool), check.count(n), options?.signal);
  }

  /** One random UUID. */
  async nextUuid4(options?: CallOptions): Promise<string> {
    options?.signal?.throwIfAborted();
    return random.uuid4();
  }

  /** n random UUIDs. */
  async uuid4s(n: number, options?: CallOptions): Promise<string[]> {
    return repeat(n, options, random.uuid4);
  }

  /** One time-ordered UUID, above all that this thread has made. */
  async nextUuid7(options?: CallOptions): Promise<string> {
    options?.signal?.throwIfAborted();
    return random.uuid7();
  }

  /** n time-ordered UUIDs. */
  async uuid7s(n: number, options?: CallOptions): Promise<string[]> {
    return repeat(n, options, random.uuid7);
  }

  /** One BSON ObjectID, as 24 hex digits. */
  async nextObjectId(options?: CallOptions): Promise<string> {
    options?.signal?.throwIfAborted();
    return random.objectId();
  }

  /** n BSON ObjectIDs, as 24 hex digits each. */
  async objectIds(n: number, options?: CallOptions): Promise<string[]> {
    return repeat(n, options, random.objectId);
  }

  /** One unguessable token. */
  async nextToken(options?: TokenOptions): Promise<string> {
    options?.signal?.throwIfAborted();
    return random.token(options?.length, options?.alphabet);
  }

  /** n unguessable tokens. */
  async tokens(n: number, options?: TokenOptions): Promise<string[]> {
    return repeat(n, options, () => random.token(options?.length, options?.alphabet));
  }

  /** The same as `nextKey`. */
  key(pool: string, options?: CallOptions): Promise<Key> {
    return this.nextKey(pool, options);
  }

  /** The same as `nextUuid4`. */
  uuid4(options?: CallOptions): Promise<string> {
    return this.nextUuid4(options);
  }

  /** The same as `nextUuid7`. */
  uuid7(options?: CallOptions): Promise<string> {
    return this.nextUuid7(options);
  }

  /** The same as `nextObjectId`. */
  objectId(options?: CallOptions): Promise<string> {
    return this.nextObjectId(options);
  }

  /** The same as `nextToken`. */
  token(options?: TokenOptions): Promise<string> {
    return this.nextToken(options);
  }

  /** The daemon's state and layout. */
  info(options?: CallOptions): Promise<Info> {
    return this.#source.info(options?.signal);
  }

  /** The daemon's layout, which is asked for once. */
  async layout(options?: CallOptions): Promise<Layout> {
    options?.signal?.throwIfAborted();
    const source = this.#source;
    let layout = this.#layouts.get(source);
    if (!layout) {
      const info = await this.info(options);
      layout = new Layout(formatFields(info.layout), info);
      this.#layouts.set(source, layout);
    }
    return layout;
  }

  /** Takes an ID apart by the daemon's layout, which is asked for once. */
  async decode(id: bigint | string, options?: CallOptions): Promise<Decoded> {
    options?.signal?.throwIfAborted();
    const checked = check.id(id);
    return (await this.layout(options)).decode(checked);
  }

  /** Gives up the lane and the connections, once no call is open. A later call connects again. */
  close(): void {
    this.#daemon.close();
  }

  get #source(): Source {
    return fakes[0] ?? this.#daemon;
  }
}

function repeat(n: number, options: CallOptions | undefined, make: () => string): string[] {
  options?.signal?.throwIfAborted();
  return Array.from({ length: check.count(n) }, make);
}

/** Makes `JSON.stringify(value, jsonReplacer)` write each BigInt as a decimal string. */
export function jsonReplacer(_key: string, value: unknown): unknown {
  return typeof value === "bigint" ? value.toString() : value;
}
