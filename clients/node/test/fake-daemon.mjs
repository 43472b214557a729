// Enough of a daemon for what the conformance suite cannot ask a driver to do.

import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "idgen";

const LANE = 10;
const NO_LANES = [2, Buffer.from("no lanes")];

/** Counts from 1. Replies are held back from `hold()` until `release()`. */
class FakeDaemon extends EventEmitter {
  sockets = []; // but not those of lanes, which depend on how fast a test runs
  counts = []; // of each request
  replies = {}; // [status, body] by op
  #issued = 0n;
  #held;

  hold() {
    this.#held = [];
  }

  release() {
    for (const send of this.#held) send();
    this.#held = undefined;
  }

  async requests(n) {
    while (this.counts.length < n) await once(this, "request");
  }

  accept(socket) {
    this.sockets.push(socket);
    let bytes = Buffer.alloc(0);
    socket.on("error", () => {});
    socket.on("data", (chunk) => {
      bytes = Buffer.concat([bytes, chunk]);
      while (bytes.length >= 8 && bytes.length >= 8 + bytes.readUInt16BE(2)) {
        if (bytes[1] === LANE) this.#refuseLane(socket);
        else this.#answer(socket, bytes[1], bytes.readUInt32BE(4));
        bytes = bytes.subarray(8 + bytes.readUInt16BE(2));
      }
    });
  }

  #refuseLane(socket) {
    this.sockets = this.sockets.filter((other) => other !== socket);
    socket.end(encode(NO_LANES));
  }

  #answer(socket, op, count) {
    const frame = encode(this.replies[op] ?? [0, this.#run(count)]);
    if (this.#held) this.#held.push(() => socket.write(frame));
    else socket.write(frame);
    this.counts.push(count);
    this.emit("request");
  }

  #run(count) {
    const run = Buffer.alloc(16);
    run.writeBigUInt64BE(this.#issued + 1n);
    run.writeUInt32BE(count, 8);
    run.writeUInt32BE(1, 12);
    this.#issued += BigInt(count);
    return run;
  }
}

function encode([status, body]) {
  return Buffer.concat([Buffer.of(0xd1, status, 0, 0, 0, 0, 0, body.length), body]);
}

/** Starts a fake daemon for one test, with a client whose prefetched IDs never go stale. */
export async function start(t) {
  const folder = mkdtempSync(join(tmpdir(), "idgen-"));
  const socket = join(folder, "idgen.sock");
  const daemon = new FakeDaemon();
  const server = createServer((connection) => daemon.accept(connection)).listen(socket);
  t.after(() => {
    server.close();
    for (const connection of daemon.sockets) connection.destroy();
    rmSync(folder, { recursive: true });
  });
  await once(server, "listening");
  return { daemon, client: new Client({ socket, timeoutMs: 60_000, maxAgeMs: Infinity }) };
}
