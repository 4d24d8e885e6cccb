// What the event stream says, and how the app's WebSocket carries it beside the operations.

import type { RouteName } from "./operations/index.ts";
import type { Alert } from "./outcomes.ts";
import type { Snapshot } from "./views.ts";
import type { Reply } from "./wire.ts";

/** A task as it now stands, or null for one that was removed. */
export interface TaskEvent {
  taskId: string;
  task: Snapshot | null;
}

type FirstWord<Name> = Name extends `${infer Word}.${string}` ? Word : Name;

/** A group of operations, named by their first word, such as `project`. */
export type Topic = FirstWord<RouteName>;

export const topicOf = (name: RouteName): Topic => name.split(".")[0] as Topic;

/** Something other than a task has changed. */
export interface TopicEvent {
  topic: Topic;
}

export type FromApp = { id: number; name: string; input: object; key?: string } | { id: number; cancel: true };

/**
 * Sent as JSON text. A long message is split into binary frames, ended by an empty text frame, so that the app sees
 * progress on a slow link and does not take it for dead.
 */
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
