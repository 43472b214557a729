export {
  Client,
  jsonReplacer,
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
} from "./core/errors.js";
export type { Info, Key } from "./core/values.js";
export { Layout, type Bounds, type Decoded, type Field, type LayoutOptions } from "./layout.js";
export {
  MalformedPublicIdError,
  PublicIdError,
  PublicIdKeyError,
  PublicIds,
  WrongPrefixError,
  WrongTagError,
} from "./public-ids.js";
