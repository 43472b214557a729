// Public IDs, as docs/public-ids.md describes them. Nothing here needs a daemon.

import { createHmac, timingSafeEqual } from "node:crypto";
import * as check from "./arguments.js";

const BASE32 = "0123456789abcdefghjkmnpqrstvwxyz";
const PREFIX = /^[a-z]([a-z_]{0,61}[a-z])?$/;
const TEXT = /^([a-z](?:[a-z_]{0,61}[a-z])?)_([0-7][0-9a-hjkmnp-tv-z]{25})$/;
const KEY = /^[0-9a-f]{64}$/i;
const FOR_TAG = 1;
const FOR_BODY = 2;

/** A text is no public ID of the expected kind. Answer the visitor with a 404. */
export abstract class PublicIdError extends Error {}

/** The text does not have the form of a public ID. */
export class MalformedPublicIdError extends PublicIdError {
  override readonly name = "MalformedPublicIdError";
}

/** The text has another prefix, as when an order's is given for a user's. */
export class WrongPrefixError extends PublicIdError {
  override readonly name = "WrongPrefixError";
}

/** None of the keys made the text: it is mistyped, forged, or from a key that was dropped. */
export class WrongTagError extends PublicIdError {
  override readonly name = "WrongTagError";
}

/** The keys are missing or bad. That is the application's fault, so it is no PublicIdError. */
export class PublicIdKeyError extends Error {
  override readonly name = "PublicIdKeyError";
}

type Keys = [Buffer, ...Buffer[]];

/** Turns the IDs of one kind of row into texts such as user_3effpnk8s1mcewvtb7efwb58e2, and back. */
export class PublicIds {
  readonly prefix: string;
  #keys?: Keys;

  /**
   * Each key has 64 hex digits. The first encodes, and all decode. Without `keys`, they are read
   * from IDGEN_PUBLIC_KEYS at first use.
   */
  constructor(prefix: string, keys?: readonly string[]) {
    // No message shows an argument, since a key may have been passed in its place.
    if (typeof prefix !== "string" || !PREFIX.test(prefix)) {
      throw new RangeError(
        "a prefix has 1 to 63 lower-case letters and underscores, with a letter at each end",
      );
    }
    this.prefix = prefix;
    if (keys !== undefined) this.#keys = parseKeys(keys, "the list of keys");
  }

  encode(id: bigint | string): string {
    const [key] = this.#loadKeys();
    const plain = check.id(id);
    const tag = this.#hash(key, FOR_TAG, plain);
    const bits = (tag << 64n) | (plain ^ this.#hash(key, FOR_BODY, tag));
    const digits = bits.toString(32).padStart(26, "0");
    return `${this.prefix}_${digits.replace(/./g, (digit) => BASE32.charAt(parseInt(digit, 32)))}`;
  }

  /** Returns the ID, or throws a PublicIdError. */
  decode(text: string): bigint {
    const keys = this.#loadKeys();
    const [, prefix, digits] = (typeof text === "string" && TEXT.exec(text)) || [];
    if (!digits) {
      throw new MalformedPublicIdError(
        `a public ID is ${this.prefix}_ and 26 characters of lower-case base32`,
      );
    }
    if (prefix !== this.prefix) {
      throw new WrongPrefixError(
        `the public ID has the prefix ${prefix ?? ""}, not ${this.prefix}`,
      );
    }
    let bits = 0n;
    for (const digit of digits) bits = (bits << 5n) | BigInt(BASE32.indexOf(digit));
    const tag = bits >> 64n;
    for (const key of keys) {
      const id = BigInt.asUintN(64, bits) ^ this.#hash(key, FOR_BODY, tag);
      if (timingSafeEqual(bytesOf(this.#hash(key, FOR_TAG, id)), bytesOf(tag))) return id;
    }
    throw new WrongTagError("the public ID is mistyped or forged, or its key is no longer listed");
  }

  #loadKeys(): Keys {
    return (this.#keys ??= parseKeys(
      process.env.IDGEN_PUBLIC_KEYS?.match(/[^\s,]+/g) ?? [],
      "IDGEN_PUBLIC_KEYS",
    ));
  }

  #hash(key: Buffer, purpose: number, value: bigint): bigint {
    const hmac = createHmac("sha256", key).update(Buffer.of(purpose)).update(`${this.prefix}\0`);
    return hmac.update(bytesOf(value)).digest().readBigUInt64BE();
  }
}

function bytesOf(value: bigint): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(value);
  return bytes;
}

function parseKeys(keys: unknown, where: string): Keys {
  const remedy = "make one with `idgen public keygen`";
  if (!Array.isArray(keys)) throw new PublicIdKeyError("give the keys as an array of strings");
  if (keys.length === 0) throw new PublicIdKeyError(`${where} holds no key; ${remedy}`);
  return Array.from(keys, (key: unknown, i) => {
    if (typeof key === "string" && KEY.test(key)) return Buffer.alloc(32, key, "hex");
    throw new PublicIdKeyError(`key ${i + 1} in ${where} is not 64 hex digits; ${remedy}`);
  }) as Keys;
}
