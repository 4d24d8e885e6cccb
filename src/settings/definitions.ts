import * as z from "zod";
import { invalidArgument } from "../contract/errors.ts";
import { suggestNearest } from "../contract/nearest.ts";
import { identifier } from "../contract/operations/define.ts";
import { approvalMode } from "../contract/views.ts";

export const generalSettings = {
  defaultAgent: identifier
    .nullable()
    .default(null)
    .describe("The agent of a new task; null is the first one installed"),
  defaultApprovalMode: approvalMode.default("supervised").describe("The approval mode of a new task"),
  "idle.parkAfterSeconds": z.number().min(0).default(900).describe("When an idle agent is stopped; 0 is never"),
  "browser.executablePath": z.string().nullable().default(null).describe("Chromium or Chrome; null looks on PATH"),
  "browser.closeAfterSeconds": z.number().positive().default(600).describe("When an unused browser is closed"),
  keepAwake: z.boolean().default(true).describe("Keep the machine from idle sleep while a task runs"),
  "timeouts.startSeconds": z.number().positive().default(30).describe("How long an agent has to answer its greeting"),
  "timeouts.cancelSeconds": z.number().positive().default(10).describe("How long an agent has to confirm a cancel"),
};

/** Each is spelled `agents.ID.NAME`. */
export const agentSettings = {
  enabled: z.boolean().default(true).describe("Whether new tasks may use the agent"),
  command: z
    .array(z.string(), 'must be a JSON array, such as ["/opt/bin/claude"]')
    .min(1)
    .nullable()
    .default(null)
    .describe("The program and its first arguments; null is the agent's usual one"),
};

export function agentKeyParts(key: string): { id: string; name: keyof typeof agentSettings } | null {
  const [, id = "", name = ""] = /^agents\.([^.]+)\.([^.]+)$/.exec(key) ?? [];
  const isKnown = identifier.safeParse(id).success && Object.hasOwn(agentSettings, name);
  return isKnown ? { id, name: name as keyof typeof agentSettings } : null;
}

export function schemaOf(key: string): z.ZodType | undefined {
  const agentKey = agentKeyParts(key);
  if (agentKey) return agentSettings[agentKey.name];
  return Object.hasOwn(generalSettings, key) ? generalSettings[key as keyof typeof generalSettings] : undefined;
}

export function requireSchema(key: string): z.ZodType {
  const schema = schemaOf(key);
  if (schema) return schema;
  const known = [...Object.keys(generalSettings), ...Object.keys(agentSettings).map((name) => `agents.ID.${name}`)];
  throw invalidArgument(`There is no setting ${key}. ${suggestNearest(key, known)}`);
}
