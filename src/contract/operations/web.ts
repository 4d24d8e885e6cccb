import * as z from "zod";
import { displayName, field, flag, nonBlank, nothing, type Operation, oneTask, path, word } from "./define.ts";

export const language = z.enum(["en", "ja"]);

const device = z.object({
  id: z.string(),
  name: z.string(),
  origin: z.string(),
  createdAt: z.string(),
  lastSeenAt: z.string(),
  getsPush: z.boolean(),
});

const pushSubscription = z.object({
  endpoint: z.url({ protocol: /^https$/ }),
  keys: z.object({ p256dh: z.string(), auth: z.string() }),
  language,
});

export type Language = z.infer<typeof language>;
export type Device = z.infer<typeof device>;
export type PushSubscription = z.infer<typeof pushSubscription>;

const linkInput = z.strictObject({
  origin: word("Link to this origin from web.allowedOrigins, as for a phone; a terminal also shows a QR code", "URL"),
});
const link = z.object({ url: z.string(), expiresAt: z.string() });

const inTask = oneTask.extend({
  path: field(z.string().default(""), "Relative to the task's folder, or absolute"),
});

const routeOnly = { example: "", routeOnly: true } as const;

export const web = {
  web: {
    summary: "Print a single-use sign-in link to the app, and open it (see web devices, rename, revoke)",
    example: "web --no-open",
    input: linkInput,
    clientInput: z.strictObject({ noOpen: flag("Do not open a browser; a call from a program never opens one") }),
    output: link,
    local: true,
  },
  "web.link": {
    ...routeOnly,
    summary: "Start serving the app, and make a sign-in link",
    input: linkInput,
    output: link,
  },
  "web.devices": {
    summary: "List the devices that are signed in to the app",
    example: "web devices",
    input: nothing,
    output: z.object({ devices: z.array(device) }),
  },
  "web.rename": {
    summary: "Rename a device",
    example: 'web rename device_4be01c44 --name "Work phone"',
    input: z.strictObject({
      deviceId: field(nonBlank, "A device's id", { positional: true, value: "ID" }),
      name: field(displayName, "The new name", { value: "NAME" }),
    }),
    output: z.object({ device }),
    changes: true,
  },
  "web.revoke": {
    summary: "Sign a device out, at once",
    example: "web revoke device_4be01c44",
    input: z.strictObject({
      deviceId: field(nonBlank.optional(), "A device's id", { positional: true, value: "ID" }),
      all: flag("Every device, and every link that is still unused"),
    }),
    output: z.object({ revokedDeviceIds: z.array(z.string()) }),
    changes: true,
  },
  "web.push.key": {
    ...routeOnly,
    summary: "The public key that a browser subscribes to Web Push with",
    input: nothing,
    output: z.object({ publicKey: z.string() }),
  },
  "web.push.set": {
    ...routeOnly,
    summary: "Store or drop a device's Web Push subscription",
    input: z.strictObject({ deviceId: nonBlank, subscription: pushSubscription.nullable() }),
    output: nothing,
    changes: true,
  },
  "inbox.marks": {
    ...routeOnly,
    summary: "How far the user has read: a task's report number, a Fleet run's end, or 1 for a notice",
    input: nothing,
    output: z.record(z.string(), z.int()),
  },
  "inbox.mark": {
    ...routeOnly,
    summary: "Mark things as read",
    input: z.strictObject({ marks: z.record(nonBlank, z.int().min(0)) }),
    output: nothing,
    changes: true,
  },
  "folder.list": {
    ...routeOnly,
    summary: "List the folders in a folder, or in the nearest one around it that exists",
    input: z.strictObject({ directory: field(path, "The folder", { path: true }) }),
    output: z.object({
      path: z.string(),
      parent: z.string().nullable(),
      folders: z.array(z.object({ name: z.string(), path: z.string(), isRepository: z.boolean() })),
      truncated: z.boolean(),
    }),
  },
  "folder.recent": {
    ...routeOnly,
    summary: "The repositories and folders that tasks were last started in, newest first",
    input: nothing,
    output: z.object({ paths: z.array(z.string()) }),
  },
  "task.files": {
    ...routeOnly,
    summary: "List one of a task's folders",
    input: inTask,
    output: z.object({
      entries: z.array(z.object({ name: z.string(), isFolder: z.boolean() })),
      truncated: z.boolean(),
    }),
  },
  "task.find-files": {
    ...routeOnly,
    summary: "Find a task's files by a part of their path",
    input: oneTask.extend({ part: z.string() }),
    output: z.object({ paths: z.array(z.string()) }),
  },
  "task.file": {
    ...routeOnly,
    summary: "Read a file in a task's folders, or one of its attachments",
    input: inTask,
    output: z.object({ base64: z.string(), mimeType: z.string() }),
  },
} as const satisfies Record<string, Operation>;
