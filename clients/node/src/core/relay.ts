// Node has no blocking sockets. So for nextSync, a worker thread holds the sockets and passes their
// bytes on, while the calling thread sleeps. The worker knows nothing of the protocol.

import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { Course } from "./call.js";
import type { Dial, Listener } from "./connection.js";
import { ConnectionError } from "./errors.js";

const START_MS = 30_000; // far more than a thread needs to start, even on a loaded machine

// The worker's program is a string, so that bundlers and coverage tools leave it as it is.
const PROGRAM = `
  const { connect } = require("node:net");
  const { port, posts } = require("node:worker_threads").workerData;
  const sockets = new Map();
  function post(event) {
    if (event) port.postMessage(event);
    Atomics.add(posts, 0, 1);
    Atomics.notify(posts, 0);
  }
  port.on("message", ({ link, path, bytes }) => {
    const lost = (error) => post({ link, cause: error && { ...error, message: error.message } });
    const receive = (bytes) => post({ link, bytes });
    try {
      if (path) sockets.set(link, connect({ path }).on("data", receive).on("error", lost).on("end", lost));
      else if (bytes) sockets.get(link).write(bytes);
      else sockets.get(link).destroy(), sockets.delete(link);
    } catch (error) {
      lost(error);
    }
  });
  post();
`;

/** Bytes that arrived on a link, or else its end. */
interface LinkEvent {
  link: number;
  bytes?: Uint8Array;
  cause?: NodeJS.ErrnoException;
}

class Relay {
  readonly #channel = new MessageChannel();
  readonly #posts = new Int32Array(new SharedArrayBuffer(4)); // how often the worker has posted
  readonly #listeners = new Map<number, Listener>(); // by link
  #links = 0;

  constructor() {
    const port = this.#channel.port2;
    const workerData = { port, posts: this.#posts };
    // The process's own flags could preload code, or have the program read as an ES module.
    const bare = { execArgv: [], env: {} };
    const worker = new Worker(PROGRAM, { eval: true, workerData, transferList: [port], ...bare });
    worker.on("error", () => undefined).unref(); // The caller gets the error below instead.
    if (Atomics.wait(this.#posts, 0, 0, START_MS) === "timed-out") {
      throw new ConnectionError("the worker thread that nextSync needs did not start; use next");
    }
  }

  readonly dial: Dial = (path, listener) => {
    const port = this.#channel.port1;
    const link = this.#links++;
    this.#listeners.set(link, listener);
    port.postMessage({ link, path });
    return {
      // A small Buffer is part of a large one, all of which would be copied.
      write: (frame) => port.postMessage({ link, bytes: new Uint8Array(frame) }),
      destroy: () => {
        if (this.#listeners.delete(link)) port.postMessage({ link });
      },
    };
  };

  /** Follows a call's course, with the thread asleep wherever that waits. */
  follow<T>(course: Course<T>): T {
    for (let step = course.next(); ; step = course.next()) {
      if (step.done) return step.value;
      const posts = Atomics.load(this.#posts, 0);
      if (this.#deliver()) continue;
      Atomics.wait(this.#posts, 0, posts, step.value);
      this.#deliver();
    }
  }

  /** Hands one event to its listener, and tells whether there was one. */
  #deliver(): boolean {
    const event = receiveMessageOnPort(this.#channel.port1)?.message as LinkEvent | undefined;
    if (!event) return false;
    const { link, bytes, cause } = event;
    const listener = this.#listeners.get(link);
    if (bytes) listener?.receive(Buffer.from(bytes));
    else listener?.lost(cause && Object.assign(new Error(), cause));
    return true;
  }
}

let started: Relay | undefined;

/** Returns the relay that all the clients of this thread share. The first call starts it. */
export function relay(): Relay {
  return (started ??= new Relay());
}
