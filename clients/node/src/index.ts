export {
  Client,
  type CallOptions,
  type ClientOptions,
  type SequenceOptions,
  type TokenOptions,
} from "./client.js";
export {
  ConnectionError,
  DaemonError,
  IdgenError,
  ProtocolError,
  TimeoutError,
  type StatusCode,
} from "./errors.js";
export { Layout, type Bounds, type Field, type LayoutOptions } from "./layout.js";
export { jsonReplacer, type Decoded, type Info, type Key } from "./values.js";
