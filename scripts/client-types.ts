// The typed client's declarations, written from the table of operations so that they need no schema library.
import * as z from "zod";
import { CLIENT_FIELDS, isMethod, methodPathOf } from "../src/client/library/methods.ts";
import { exitStatusOf } from "../src/contract/errors.ts";
import { conversationItem, itemData } from "../src/contract/items.ts";
import { buildManifest, type Command } from "../src/contract/manifest.ts";
import type { Operation } from "../src/contract/operations/define.ts";
import { operations } from "../src/contract/operations/index.ts";
import { result, results, waited } from "../src/contract/operations/waiting.ts";
import * as views from "../src/contract/views.ts";

type Schema = z.core.JSONSchema.JSONSchema;

/** Each may be written in terms of those before it. */
const NAMED = Object.entries({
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
}).map(([name, schema]) => ({ name, schema: z.toJSONSchema(schema) as Schema }));

/** The table's own schema does not say which data goes with which kind. */
const pairedItem = z.union(
  Object.entries(itemData).map(([kind, data]) =>
    (conversationItem as unknown as z.ZodObject).extend({ kind: z.literal(kind), data }),
  ),
);

const shapeOf = ({ description: _description, $schema: _dialect, ...shape }: Schema): string =>
  JSON.stringify(Object.entries(shape).sort());

const comment = (text: string | undefined): string => (text ? `/** ${text.replaceAll("*/", "*\\/")} */\n` : "");

const block = (lines: string[]): string => `{\n${lines.join("\n").replace(/^/gm, "  ")}\n}`;

const fieldsOf = ({ properties = {} }: Schema): [string, Schema][] => Object.entries(properties) as [string, Schema][];

function objectType(schema: Schema, known: typeof NAMED): string {
  const { required = [], additionalProperties: others } = schema;
  if (fieldsOf(schema).length === 0) return `Record<string, ${others ? typeOf(others as Schema, known) : "never"}>`;
  const has = ([name, field]: [string, Schema]): boolean =>
    JSON.stringify(schema.properties?.[name]) === JSON.stringify(field);
  const base = known.findLast((one) => one.schema.type === "object" && fieldsOf(one.schema).every(has));
  const lines = fieldsOf(schema)
    .filter(([name]) => !base?.schema.properties?.[name])
    .map(([name, field]) => {
      const key = /^\w+$/.test(name) ? name : JSON.stringify(name);
      const type = typeOf(field, known);
      return `${comment(field.description)}${required.includes(name) ? `${key}: ${type}` : `${key}?: ${type} | undefined`};`;
    });
  return base ? `${base.name} & ${block(lines)}` : block(lines);
}

function typeOf(schema: Schema, known = NAMED): string {
  const named = known.find((one) => shapeOf(one.schema) === shapeOf(schema));
  if (named) return named.name;
  if (schema.$ref) return schema.$ref;
  const union = (types: string[]): string => [...new Set(types)].join(" | ");
  const values = schema.enum ?? ("const" in schema ? [schema.const] : undefined);
  if (values) return union(values.map((value) => JSON.stringify(value)));
  const forms = schema.anyOf ?? schema.oneOf;
  if (forms) return union(forms.map((form) => typeOf(form, known)));
  if (Array.isArray(schema.type)) return union(schema.type.map((type) => typeOf({ ...schema, type }, known)));
  if (schema.type === "object") return objectType(schema, known);
  if (schema.type === "array") return `Array<${typeOf((schema.items ?? {}) as Schema, known)}>`;
  return schema.type === "integer" ? "number" : (schema.type ?? "unknown");
}

/** A part that holds itself, as a Fleet's loop holds nodes, needs a name of its own. */
function declarationsOf(name: string, schema: Schema): string[] {
  const partName = (reference: string): string => name + reference.replace(/^\D*/, "").replace(/^\d/, "Part$&");
  const withNames = JSON.stringify(schema, (key, value) => (key === "$ref" ? partName(value) : value));
  const { $defs: parts = {}, ...whole } = JSON.parse(withNames) as Schema;
  return Object.entries({ "#": whole, ...parts }).map(
    ([key, part]) => `export type ${partName(key)} = ${typeOf(part)};`,
  );
}

function inputOf({ name }: Command): Schema {
  const { input, clientInput }: Operation = operations[name];
  const own = Object.entries(clientInput?.shape ?? {}).filter(([field]) => CLIENT_FIELDS.includes(field));
  return z.toJSONSchema(input.extend(Object.fromEntries(own)), { io: "input" });
}

const typeNameOf = (command: Command): string =>
  methodPathOf(command)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("");

function signaturesOf(command: Command): string[] {
  const type = typeNameOf(command);
  const signature = (input: string, output: string): string =>
    `${comment(command.summary)}(${input}, options?: CallOptions): Promise<${output}>;`;
  const whole = signature(`input${inputOf(command).required ? "" : "?"}: ${type}Input`, `${type}Output`);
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
    return word ? `${word}: ${block(membersOf(group, depth + 1))};` : group.flatMap(signaturesOf);
  });
}

/** What `src/client/library/index.ts` exports, beside the methods. */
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

export function clientTypes(): string {
  const commands = buildManifest().filter(isMethod);
  return [
    ENTRY,
    `export type ErrorCode = ${typeOf({ enum: Object.keys(exitStatusOf) })};`,
    ...NAMED.map(({ name, schema }, index) => {
      const exact = name === "ConversationItem" ? z.toJSONSchema(pairedItem) : schema;
      return `export type ${name} = ${typeOf(exact, NAMED.slice(0, index))};`;
    }),
    ...commands.flatMap((command) => [
      ...declarationsOf(`${typeNameOf(command)}Input`, inputOf(command)),
      ...declarationsOf(`${typeNameOf(command)}Output`, z.toJSONSchema(operations[command.name].output)),
    ]),
    `export interface Methods ${block(membersOf(commands, 0))}`,
  ].join("\n\n");
}
