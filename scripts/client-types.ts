// What the typed client's declarations are made from. They go by way of JSON Schema, so that they need no schema library.
import * as z from "zod";
import { CLIENT_FIELDS, isMethod, methodPathOf } from "../src/client/methods.ts";
import { exitStatusOf } from "../src/contract/errors.ts";
import { conversationItem, itemData } from "../src/contract/items.ts";
import { buildManifest, type Command } from "../src/contract/manifest.ts";
import type { Operation } from "../src/contract/operations/define.ts";
import { operations } from "../src/contract/operations/index.ts";
import { result, results, waited } from "../src/contract/operations/waiting.ts";
import * as views from "../src/contract/views.ts";

type Schema = z.core.JSONSchema.JSONSchema;

/** These are exported under their names, by which the other types refer to them. */
const NAMED: Record<string, z.ZodType> = {
  TurnRequest: views.turnRequest,
  Verification: views.verification,
  Report: views.report,
  Result: result,
  Results: results,
  ConversationItem: conversationItem,
  Summary: views.summary,
  Snapshot: views.snapshot,
  TaskAnswer: views.taskAnswer,
  Waited: waited,
};

/** The table's own schema does not say which data goes with which kind. */
const pairedItem = z.union(
  Object.entries(itemData).map(([kind, data]) =>
    (conversationItem as unknown as z.ZodObject).extend({ kind: z.literal(kind), data }),
  ),
);

/** Two things that the library cannot tell from JSON Schema. `tsType` gives it a type as text. */
function withExactObjects(_key: string, schema: Schema | null): unknown {
  if (schema?.type !== "object") return schema;
  const { properties = {}, required = [], additionalProperties } = schema;
  const fields = Object.entries(properties) as [string, Schema][];
  // `{}` would accept any value.
  if (fields.length === 0 && !additionalProperties) return { tsType: "Record<string, never>" };
  // A program that sets `exactOptionalPropertyTypes` may still pass undefined.
  const orUndefined = ({ description, ...field }: Schema): Schema => ({
    description,
    anyOf: [field, { tsType: "undefined" }],
  });
  const exact = fields.map(([name, field]) => [name, required.includes(name) ? field : orUndefined(field)]);
  return { ...schema, properties: Object.fromEntries(exact) };
}

function namedSchema(name: string, type: z.ZodType, io: "input" | "output" = "output"): [string, object] {
  const { $defs = {}, ...schema } = z.toJSONSchema(type, {
    io,
    override({ zodSchema, jsonSchema }) {
      const other = Object.keys(NAMED).find((one) => one !== name && NAMED[one] === zodSchema);
      if (other) jsonSchema.tsType = other;
      // The library takes a schema that has only a description for an object.
      else if (zodSchema instanceof z.ZodUnknown) jsonSchema.tsType = "unknown";
    },
  });
  // A recursive part, such as a Fleet's node, is declared apart under its title.
  for (const [index, part] of Object.values($defs).entries()) part.title = `${name}Part${index}`;
  // A union of one makes a type alias. An interface could not be passed as a `Record<string, unknown>`.
  return [name, JSON.parse(JSON.stringify({ $defs, anyOf: [schema] }, withExactObjects))];
}

function inputOf({ name }: Command): z.ZodObject {
  const { input, clientInput }: Operation = operations[name];
  const own = Object.entries(clientInput?.shape ?? {}).filter(([field]) => CLIENT_FIELDS.includes(field));
  return input.extend(Object.fromEntries(own));
}

const typeNameOf = (command: Command): string =>
  methodPathOf(command)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("");

function signaturesOf(command: Command): string[] {
  const type = typeNameOf(command);
  const signature = (input: string, output: string): string =>
    `/** ${command.summary} */\n(${input}, options?: CallOptions): Promise<${output}>;`;
  const { required } = z.toJSONSchema(inputOf(command), { io: "input" });
  const whole = signature(`input${required ? "" : "?"}: ${type}Input`, `${type}Output`);
  if (command.name !== "task.wait") return [whole];
  return [
    signature(`input: ${type}Input & { results: true }`, "Results"),
    signature(`input: ${type}Input & { results?: false }`, "Waited"),
    whole,
  ];
}

/** The members of one object of the client. It may be a method too, as `ask` is beside `ask.list`. */
function membersOf(commands: Command[], depth: number): string[] {
  const wordOf = (command: Command): string | undefined => methodPathOf(command)[depth];
  return [...new Set(commands.map(wordOf))].flatMap((word) => {
    const group = commands.filter((command) => wordOf(command) === word);
    return word ? `${word}: {\n${membersOf(group, depth + 1).join("\n")}\n};` : group.flatMap(signaturesOf);
  });
}

/** What `src/client/library.ts` exports, beside the methods. */
const ENTRY = `export interface ConnectOptions {
  /** Cockpit's home folder; by default COCKPIT_HOME, or ~/.cockpit */
  home?: string | undefined;
  /** Another machine, over ssh: [user@]host, or an alias from \`cockpit hosts add\` */
  host?: string | undefined;
}

export interface CallOptions {
  /** Stops waiting for the answer. It undoes nothing, and cancels no turn */
  signal?: AbortSignal | undefined;
}

/** A task as it now stands, or null for one that was removed */
export interface TaskEvent {
  taskId: string;
  task: Snapshot | null;
}

export interface Cockpit extends Methods {
  /** Each open task as it stands, and then each change */
  events(options?: CallOptions): AsyncGenerator<TaskEvent, void>;
  /** Ends this client's calls and events. Tasks and the daemon go on */
  close(): Promise<void>;
}

export declare class CockpitError extends Error {
  private constructor();
  readonly code: ErrorCode;
}

/** Reaches the daemon, and starts it if need be */
export declare function connect(options?: ConnectOptions): Promise<Cockpit>;`;

const commands = buildManifest().filter(isMethod);

/** The JSON Schema of each exported type, by its name. */
export const schemas: [name: string, schema: object][] = [
  ["ErrorCode", { enum: Object.keys(exitStatusOf) }],
  ...Object.entries({ ...NAMED, ConversationItem: pairedItem }).map(([name, type]) => namedSchema(name, type)),
  ...commands.flatMap((command) => [
    namedSchema(`${typeNameOf(command)}Input`, inputOf(command), "input"),
    namedSchema(`${typeNameOf(command)}Output`, operations[command.name].output),
  ]),
];

/** The declarations that are no schema's. */
export const client = `${ENTRY}\n\nexport interface Methods {\n${membersOf(commands, 0).join("\n")}\n}`;
