// Cockpit's settings as form fields, with the conversion of each value to text and back.
import type { Input } from "../../contract/operations/index.ts";
import type { Agent } from "../connection/tasks.ts";
import { modeOptions } from "../task/option-fields.ts";
import { type Field, keeping, linesOf, type Option, type Values } from "../ui/fields.tsx";
import { t } from "../words/index.ts";

export interface SettingField extends Field {
  /** The value is a list, with one entry to a line. */
  holds?: "list";
  /** The setting is an object, and this field is one of its members. */
  member?: [key: string, name: string];
  /** Ticking it returns that setting to its default. */
  resets?: string;
}

export const API_KEY = "cockpitAgent.apiKey";
const ENDPOINT = "smartRouting.endpoint";

const ofEndpoint = (name: string, label: string): SettingField => ({
  name: `${ENDPOINT}.${name}`,
  label,
  member: [ENDPOINT, name],
});

export function settingSections(
  agents: Agent[],
  stored: Record<string, unknown>,
): [title: string, fields: SettingField[]][] {
  const others = agents.filter(({ id }) => id !== "terminal");
  const agentOptions: Option[] = [["", t("Default")], ...others.map(({ id, name }): Option => [id, name])];
  const agentField = (name: string, label: string): Field =>
    keeping({ name, label, options: agentOptions }, stored[name] as string | undefined);
  const removeKey: SettingField = {
    name: "removeKey",
    label: t("Remove the saved key"),
    kind: "check",
    resets: API_KEY,
  };
  const bound = { kind: "number", placeholder: t("No limit") } as const;
  return [
    [
      t("Tasks"),
      [
        agentField("defaultAgent", t("Agent")),
        { name: "defaultApprovalMode", label: t("Approval mode"), options: modeOptions(true) },
        { name: "idle.parkAfterSeconds", label: t("Stop an idle agent after (s)"), kind: "number" },
        { name: "timeouts.startSeconds", label: t("Wait for a start (s)"), kind: "number" },
        { name: "timeouts.cancelSeconds", label: t("Wait for a cancel (s)"), kind: "number" },
        { name: "timeouts.checkpointSeconds", label: t("Wait for a checkpoint (s)"), kind: "number" },
        { name: "timeouts.verifySeconds", label: t("Wait for a verification (s)"), kind: "number" },
        { name: "pullRequests.pollSeconds", label: t("Read a followed pull request every (s)"), kind: "number" },
        { name: "accounts.continueAfterReset", label: t("Go on when a spent quota resets"), kind: "check" },
        { name: "keepAwake", label: t("Keep the computer awake while a task runs"), kind: "check" },
      ],
    ],
    [
      t("Limits"),
      [
        { name: "limits.runningTurns", label: t("Turns that work at once"), ...bound },
        { name: "limits.depth", label: t("Generations of children"), ...bound },
        { name: "limits.openDescendants", label: t("Open descendants of a task"), ...bound },
        { name: "timeouts.stallSeconds", label: t("Mark a silent turn after (s)"), kind: "number" },
      ],
    ],
    [
      t("Sandbox"),
      [
        { name: "defaultSandbox", label: t("Run new tasks in a sandbox"), kind: "check" },
        {
          name: "sandbox.allowedHosts",
          label: t("Hosts that every sandbox may reach"),
          kind: "lines",
          holds: "list",
          isCode: true,
          placeholder: "*.example.com",
        },
      ],
    ],
    [t("Agents"), others.map(({ id, name }) => ({ name: `agents.${id}.enabled`, label: name, kind: "check" }))],
    [
      t("Smart routing"),
      [
        agentField("smartRouting.agent", t("The agent that chooses")),
        { name: "smartRouting.policy", label: t("What it should weigh"), kind: "lines" },
        {
          ...ofEndpoint("baseUrl", t("Or a server that chooses")),
          isCode: true,
          placeholder: "http://localhost:1234/v1",
        },
        ofEndpoint("model", t("The server's model")),
        ofEndpoint("apiKeyEnv", t("The variable that holds its key")),
      ],
    ],
    [
      "Cockpit Agent",
      [
        {
          name: API_KEY,
          label: t("API key"),
          kind: "password",
          placeholder: stored[API_KEY] ? t("Saved.") : "",
        },
        { name: "cockpitAgent.model", label: t("Model") },
        { name: "cockpitAgent.baseUrl", label: t("Server"), isCode: true, hint: t("OpenRouter, if empty.") },
        ...(stored[API_KEY] ? [removeKey] : []),
      ],
    ],
    [
      t("Browser"),
      [
        { name: "browser.closeAfterSeconds", label: t("Close it when unused for (s)"), kind: "number" },
        { name: "browser.executablePath", label: t("Path of Chromium or Chrome"), isCode: true },
      ],
    ],
    [
      t("Remote use"),
      [
        {
          name: "web.allowedOrigins",
          label: t("Addresses of TLS fronts"),
          kind: "lines",
          holds: "list",
          isCode: true,
          placeholder: "https://desk.example.ts.net",
        },
      ],
    ],
  ];
}

export function textOfSetting({ name, kind, holds, member }: SettingField, stored: Record<string, unknown>): string {
  const value = member ? (stored[member[0]] as Values | null)?.[member[1]] : stored[name];
  // The daemon sends only a mask in place of an API key, and the mask must not become part of a new key.
  if (value === null || value === undefined || kind === "password") return "";
  if (kind === "check") return value ? "yes" : "";
  return holds === "list" ? (value as string[]).join("\n") : String(value);
}

/** Undefined returns the setting to its default. */
function valueOfSetting({ kind, holds }: SettingField, text = ""): unknown {
  if (kind === "check") return text !== "";
  if (text.trim() === "") return undefined;
  if (kind === "number") return Number(text);
  return holds === "list" ? linesOf(text) : text.trim();
}

function objectOf(key: string, fields: SettingField[], values: Values): object | undefined {
  const members = fields.flatMap((field) => {
    const value = valueOfSetting(field, values[field.name]);
    return field.member?.[0] === key && value !== undefined ? [[field.member[1], value]] : [];
  });
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

/** The one request that saves the edited fields. */
export function updateFor(edited: SettingField[], fields: SettingField[], values: Values): Input<"settings.update"> {
  const changes = edited.map((field): [string, unknown] => {
    const { name, member, resets } = field;
    if (resets) return [resets, undefined];
    return member ? [member[0], objectOf(member[0], fields, values)] : [name, valueOfSetting(field, values[name])];
  });
  return {
    values: Object.fromEntries(changes.filter(([, value]) => value !== undefined)),
    reset: changes.filter(([, value]) => value === undefined).map(([key]) => key),
  };
}
