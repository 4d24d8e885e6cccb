// Cockpit's settings as form fields, with the conversion of each value to text and back.
import type { Agent } from "../connection/tasks.ts";
import { modeOptions } from "../task/option-fields.ts";
import { type Field, linesOf, type Option } from "../ui/fields.tsx";
import { t } from "../words/index.ts";

export interface SettingField extends Field {
  /** The value is a list, with one entry to a line; or an object, as JSON. */
  holds?: "list" | "json";
}

export function settingSections(
  agents: Agent[],
  stored: Record<string, unknown>,
): [title: string, fields: SettingField[]][] {
  const others = agents.filter(({ id }) => id !== "terminal");
  const agentOptions: Option[] = [["", t("Default")], ...others.map(({ id, name }): Option => [id, name])];
  const bound = { kind: "number", placeholder: t("No limit") } as const;
  return [
    [
      t("Tasks"),
      [
        { name: "defaultAgent", label: t("Agent"), options: agentOptions },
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
        { name: "smartRouting.agent", label: t("The agent that chooses"), options: agentOptions },
        { name: "smartRouting.policy", label: t("What it should weigh"), kind: "lines" },
        {
          name: "smartRouting.endpoint",
          label: t("Or a server that chooses"),
          holds: "json",
          isCode: true,
          placeholder: '{"baseUrl": "…", "model": "…"}',
        },
      ],
    ],
    [
      "Cockpit Agent",
      [
        {
          name: "cockpitAgent.apiKey",
          label: t("API key"),
          kind: "password",
          placeholder: stored["cockpitAgent.apiKey"] ? t("Saved.") : "",
        },
        { name: "cockpitAgent.model", label: t("Model") },
        { name: "cockpitAgent.baseUrl", label: t("Server"), isCode: true, hint: t("OpenRouter, if empty.") },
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

export function textOfSetting({ kind, holds }: SettingField, value: unknown): string {
  // The daemon sends only a mask in place of an API key, and the mask must not become part of a new key.
  if (value === null || value === undefined || kind === "password") return "";
  if (kind === "check") return value ? "yes" : "";
  return holds === "list" ? (value as string[]).join("\n") : holds === "json" ? JSON.stringify(value) : String(value);
}

/** Undefined returns the setting to its default. */
export function valueOfSetting({ kind, holds }: SettingField, text: string): unknown {
  if (kind === "check") return text !== "";
  if (text.trim() === "") return undefined;
  if (kind === "number") return Number(text);
  return holds === "list" ? linesOf(text) : holds === "json" ? JSON.parse(text) : text.trim();
}
