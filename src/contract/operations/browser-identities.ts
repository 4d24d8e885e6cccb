import * as z from "zod";
import { taskAnswer } from "../views.ts";
import { displayName, field, flag, nonBlank, nothing, type Operation, oneTask, word } from "./define.ts";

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
