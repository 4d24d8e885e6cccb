// What the event stream says, and how the app's WebSocket carries it beside the operations.
import type { Alert } from "./attention.ts";
import type { Snapshot } from "./views.ts";
import type { Reply } from "./wire.ts";

/** A task as it now stands, or null for one that was removed. */
export interface TaskEvent {
  taskId: string;
  task: Snapshot | null;
}

/** Something other than a task has changed. It is named by the first word of its commands, such as `project`. */
export interface TopicEvent {
  topic: string;
}

export type FromApp = { id: number; name: string; input: object; key?: string } | { id: number; cancel: true };

/** As JSON text. A long one comes in binary parts and then an empty text, so that a slow link is not taken for dead. */
export type ToApp =
  | { kind: "hello" | "beat" }
  | { kind: "reply"; id: number; reply: Reply }
  | { kind: "tasks"; events: TaskEvent[] }
  | ({ kind: "topic" } & TopicEvent)
  | { kind: "alert"; alert: Alert };

export interface Credential {
  deviceId: string;
  token: string;
}

/** The first subprotocol. The second is the device's token, as a browser's WebSocket can send no other header. */
export const SOCKET_PROTOCOL = "cockpit.v1";
export const SIGNED_OUT_CLOSE_CODE = 4401;
export const BEAT_MS = 15_000;
