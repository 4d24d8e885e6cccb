import * as z from "zod";
import { MB } from "../../helpers/bytes.ts";
import { taskAnswer } from "../views.ts";
import {
  displayName,
  field,
  flag,
  longText,
  nonBlank,
  nothing,
  type Operation,
  oneTask,
  path,
  word,
} from "./define.ts";

const identity = z.object({
  id: z.string(),
  name: z.string(),
  description: z.string(),
  taskIds: z.array(z.string()).describe("The open tasks that have this identity"),
});

export type IdentityView = z.output<typeof identity>;

export const oneIdentity = z.strictObject({
  identity: field(nonBlank, "An identity's name or id", { positional: true, value: "IDENTITY" }),
});

const description = field(z.string().max(500).optional(), "What the identity is for", { value: "TEXT" });
const confirm = flag("Required, because its sign-ins cannot be brought back");

const changesIdentity = { output: identity, changes: true, tool: true } as const;

export const browserIdentities = {
  "browser.identity.list": {
    summary: "List Browser Identities",
    example: "browser identity list",
    input: nothing,
    output: z.array(identity),
    tool: true,
  },
  "browser.identity.get": {
    summary: "Show an identity and the tasks that have it",
    example: "browser identity get work",
    input: oneIdentity,
    output: identity,
    tool: true,
  },
  "browser.identity.create": {
    ...changesIdentity,
    summary: "Create an identity: a browser profile with cookies and storage of its own",
    example: "browser identity create --name work",
    input: z.strictObject({ name: field(displayName, "A unique name", { value: "NAME" }), description }),
  },
  "browser.identity.update": {
    ...changesIdentity,
    summary: "Rename or describe an identity; its tasks and sign-ins stay",
    example: "browser identity update work --name office",
    input: oneIdentity.extend({ name: field(displayName.optional(), "The new name", { value: "NAME" }), description }),
  },
  "browser.identity.clear": {
    ...changesIdentity,
    summary: "Close an identity's pages, and delete its cookies and storage",
    example: "browser identity clear work --confirm",
    input: oneIdentity.extend({ confirm }),
  },
  "browser.identity.remove": {
    ...changesIdentity,
    summary: "Delete an identity, with its cookies and storage",
    example: "browser identity remove work --confirm --replace-with default",
    input: oneIdentity.extend({ confirm, replaceWith: word("The identity that its tasks use instead", "IDENTITY") }),
  },
  "task.browser-identity": {
    summary: "Read a task's Browser Identity, or set the one that its next `browser open` uses",
    example: "task browser-identity 3f2a9c1e work",
    input: oneTask.extend({
      identity: field(nonBlank.optional(), "The new identity", { positional: true, value: "NAME" }),
    }),
    output: taskAnswer,
    changes: true,
    tool: true,
  },
} as const satisfies Record<string, Operation>;

const page = z.object({
  taskId: z.string(),
  identity: z.string(),
  url: z.string(),
  title: z.string(),
  dialogs: z.array(z.string()).optional().describe("The alerts and confirmations shown since the last answer"),
});

export type PageView = z.output<typeof page>;

const url = field(
  z.url({ protocol: /^https?$/, error: "must be a whole address that starts with http:// or https://" }),
  "An http or https address",
  { positional: true, value: "URL" },
);

const onePage = z.strictObject({ task: word("The task whose page to use; by default the calling task", "ID") });

const patient = onePage.extend({
  timeout: field(z.number().positive().max(600).default(30), "How long the page may take", { value: "SECONDS" }),
});

const oneElement = patient.extend({
  element: field(nonBlank, "A reference from the last snapshot, such as e5, or a CSS selector", {
    positional: true,
    value: "ELEMENT",
  }),
  acceptDialogs: flag("Answer OK instead of Cancel if this opens a confirmation dialog"),
});

const changesPage = { output: page, changes: true, tool: true } as const;

export const browser = {
  "browser.open": {
    ...changesPage,
    summary: "Open an address in a task's page, in that task's Browser Identity",
    example: "browser open https://example.com --task 3f2a9c1e",
    input: patient.extend({ url }),
    output: page.extend({ status: z.int().nullable().describe("The HTTP status") }),
    usesEnvironment: true,
  },
  "browser.snapshot": {
    summary: "Read the page as accessibility text, with references for click and type",
    example: "browser snapshot",
    input: patient.extend({
      fromLine: field(z.int().min(1).default(1), "Start at this line, such as an earlier answer's nextLine", {
        value: "N",
      }),
    }),
    output: page.extend({ snapshot: z.string(), nextLine: z.int().optional().describe("Set if there is more") }),
    tool: true,
  },
  "browser.click": {
    ...changesPage,
    summary: "Click an element",
    example: "browser click e5",
    input: oneElement,
  },
  "browser.type": {
    ...changesPage,
    summary: "Replace the text of a field, or choose an option of a list",
    example: 'browser type e3 --text "blue shoes" --submit',
    input: oneElement.extend({
      text: longText(z.string(), "The text, or the option's label", "text-file", MB),
      submit: flag("Then press Enter"),
    }),
  },
  "browser.screenshot": {
    ...changesPage,
    summary: "Save a PNG picture of the page",
    example: "browser screenshot --output page.png",
    input: patient.extend({
      output: field(path.optional(), "Where to save it; by default a new file, kept until the task is removed", {
        value: "PATH",
        path: true,
      }),
      fullPage: flag("The whole page, not only what the window shows"),
    }),
    output: page.extend({ path: z.string() }),
  },
  "browser.evaluate": {
    ...changesPage,
    summary: "Run JavaScript in the page, and return its value as JSON",
    example: "browser evaluate document.title",
    input: patient.extend({
      script: field(nonBlank, "The script; its last expression is the value, and a promise is awaited", {
        positional: true,
        value: "SCRIPT",
      }),
    }),
    output: page.extend({ value: z.unknown() }),
  },
  "browser.close": {
    ...changesPage,
    summary: "Close a task's page; its identity keeps the cookies and storage",
    example: "browser close",
    input: onePage,
    output: z.object({ taskId: z.string(), closed: z.boolean().describe("False if the task had no page") }),
  },
  "browser.login": {
    ...changesPage,
    summary: "Open a visible window, for a person to sign in to an identity",
    example: "browser login work https://example.com/login",
    input: oneIdentity.extend({ url }),
    output: z.object({ identity: z.string(), url: z.string(), warning: z.string().optional() }),
    usesEnvironment: true,
  },
} as const satisfies Record<string, Operation>;
