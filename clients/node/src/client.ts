import * as check from "./arguments.js";
import { Calls, one } from "./calls.js";
import { formatFields, Layout } from "./layout.js";
import { fakes, type Source } from "./source.js";
import type { Decoded, Info, Key } from "./values.js";
import * as wire from "./wire.js";
import { Op } from "./wire.js";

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
  readonly #calls: Calls;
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
    this.#calls = new Calls(socket, timeoutMs, maxAgeMs);
  }

  /** The path that the client dials. */
  get socket(): string {
    return this.#calls.session.path;
  }

  /** One ID, above every ID that this client has returned. */
  async next(options?: CallOptions): Promise<bigint> {
    options?.signal?.throwIfAborted();
    return this.#source.next(options?.signal);
  }

  /** Like `next`, as a decimal string, which is how IDs belong in JSON. */
  async nextString(options?: CallOptions): Promise<string> {
    return (await this.next(options)).toString();
  }

  /** n rising IDs. */
  take(n: number, options?: CallOptions): Promise<bigint[]> {
    return this.#source.ids(n, undefined, options?.signal);
  }

  /** An ID above the given one, which may come from any host. */
  async after(id: bigint | string, options?: CallOptions): Promise<bigint> {
    return one(this.#source.ids(1, check.id(id), options?.signal));
  }

  /** One ID that carries the given shard. */
  nextInShard(shard: number, options?: CallOptions): Promise<bigint> {
    return one(this.shardIds(shard, 1, options));
  }

  /** n IDs that carry the given shard. */
  async shardIds(shard: number, n: number, options?: CallOptions): Promise<bigint[]> {
    const body = Buffer.alloc(4);
    body.writeUInt32BE(check.integer("shard", shard, 0, 2 ** 32 - 1));
    return this.#items(Op.ShardIds, n, wire.numbers, options, body);
  }

  /** The next value of a sequence. */
  nextInSequence(name: string, options?: SequenceOptions): Promise<bigint> {
    return one(this.sequence(name, 1, options));
  }

  /** n values of a sequence. */
  async sequence(name: string, n: number, options?: SequenceOptions): Promise<bigint[]> {
    if (options?.scope !== undefined) return this.scopedSequence(name, options.scope, n, options);
    return this.#items(Op.Sequence, n, wire.numbers, options, check.name(name));
  }

  /** The next value of one scope of a sequence. */
  nextInScope(name: string, scope: string, options?: CallOptions): Promise<bigint> {
    return one(this.scopedSequence(name, scope, 1, options));
  }

  /** n values of one scope of a sequence. */
  async scopedSequence(
    name: string,
    scope: string,
    n: number,
    options?: CallOptions,
  ): Promise<bigint[]> {
    return this.#items(Op.Sequence, n, wire.numbers, options, check.scoped(name, scope));
  }

  /** One short key from a pool. */
  key(pool: string, options?: CallOptions): Promise<Key> {
    return one(this.keys(pool, 1, options));
  }

  /** n short keys from a pool. */
  async keys(pool: string, n: number, options?: CallOptions): Promise<Key[]> {
    return this.#items(Op.Keys, n, wire.keys, options, check.name(pool));
  }

  /** One random UUID. */
  uuid4(options?: CallOptions): Promise<string> {
    return one(this.uuid4s(1, options));
  }

  /** n random UUIDs. */
  uuid4s(n: number, options?: CallOptions): Promise<string[]> {
    return this.#items(Op.Uuid4, n, wire.uuids, options);
  }

  /** One time-ordered UUID. */
  uuid7(options?: CallOptions): Promise<string> {
    return one(this.uuid7s(1, options));
  }

  /** n time-ordered UUIDs. */
  uuid7s(n: number, options?: CallOptions): Promise<string[]> {
    return this.#items(Op.Uuid7, n, wire.uuids, options);
  }

  /** One BSON ObjectID, as 24 hex digits. */
  objectId(options?: CallOptions): Promise<string> {
    return one(this.objectIds(1, options));
  }

  /** n BSON ObjectIDs, as 24 hex digits each. */
  objectIds(n: number, options?: CallOptions): Promise<string[]> {
    return this.#items(Op.ObjectId, n, wire.objectIds, options);
  }

  /** One unguessable token. */
  token(options?: TokenOptions): Promise<string> {
    return one(this.tokens(1, options));
  }

  /** n unguessable tokens. */
  async tokens(n: number, options?: TokenOptions): Promise<string[]> {
    const length = check.integer("length", options?.length ?? 32, 16, 128);
    const body = Buffer.concat([Buffer.of(length), check.name(options?.alphabet ?? "")]);
    const parse = (reply: Buffer, count: number) => wire.records(reply, count, length).map(String);
    return this.#items(Op.Tokens, n, parse, options, body);
  }

  /** The same as `key`, under the name that it has in every language. */
  nextKey(pool: string, options?: CallOptions): Promise<Key> {
    return this.key(pool, options);
  }

  /** The same as `uuid4`, under the name that it has in every language. */
  nextUuid4(options?: CallOptions): Promise<string> {
    return this.uuid4(options);
  }

  /** The same as `uuid7`, under the name that it has in every language. */
  nextUuid7(options?: CallOptions): Promise<string> {
    return this.uuid7(options);
  }

  /** The same as `objectId`, under the name that it has in every language. */
  nextObjectId(options?: CallOptions): Promise<string> {
    return this.objectId(options);
  }

  /** The same as `token`, under the name that it has in every language. */
  nextToken(options?: TokenOptions): Promise<string> {
    return this.token(options);
  }

  /** The daemon's state and layout. */
  info(options?: CallOptions): Promise<Info> {
    return one(this.#items(Op.Info, 1, (reply) => [wire.info(reply)], options));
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
    this.#calls.close();
  }

  get #source(): Source {
    return fakes.at(-1) ?? this.#calls;
  }

  #items<T>(
    op: Op,
    n: number,
    parse: wire.Parser<T[]>,
    options?: CallOptions,
    body?: Buffer,
  ): Promise<T[]> {
    return this.#source.items({ op, n, body, parse }, options?.signal);
  }
}
