import { limits } from "../../contract/limits.ts";
import type { Hook, HookEventName, HookFilters, HookOption } from "../../contract/operations/hooks.ts";
import type { Input } from "../../contract/operations/index.ts";
import { act, read } from "../connection/socket.ts";
import { askFor } from "../ui/dialogs.tsx";
import { type Field, keeping, type Option, optionsOf, type Values } from "../ui/fields.tsx";
import { type Phrase, t } from "../words/index.ts";

export const eventPhrases: Record<HookEventName, Phrase> = {
  "task.waiting": "A task waits",
  "task.error": "A task fails",
  "task.completed": "A task is completed",
  "task.verification_failed": "A verification fails",
  "task.landed": "A task lands",
  "task.stalled": "A task stalls",
  "ask.created": "An Ask is made",
  "ask.resolved": "An Ask is resolved",
  "fleet.run.started": "A Fleet run starts",
  "fleet.run.completed": "A Fleet run ends",
  "app.ready": "Cockpit starts",
  "app.quit": "Cockpit stops",
};

export const reasonPhrases: Record<NonNullable<HookFilters["waitingReason"]>, Phrase> = {
  turn_complete: "New result",
  permission: "Needs approval",
  question: "Has a question",
  usage_limit: "Usage limit",
  terminal_prompt: "At a prompt",
  runtime_error: "Error",
  unknown: "Ready",
};

const translated = (phrases: Record<string, Phrase>): Option[] =>
  Object.entries(phrases).map(([value, phrase]) => [value, t(phrase)]);

function fieldsFor(event: string, hook: Hook | undefined, projects: Option[], agents: Option[]): Field[] {
  const any: Option = ["", t("Any")];
  const project: Field = { name: "project", label: t("Project"), options: [any, ...projects] };
  const byPlace: Field[] = [
    keeping(project, hook?.filters.projectId, t("A deleted project")),
    { name: "directory", label: t("Only in this folder"), isFolder: true },
  ];
  const byTask: Field[] = [
    keeping({ name: "agentType", label: t("Agent"), options: [any, ...agents] }, hook?.filters.agentType),
    { name: "child", label: t("Tasks"), options: [any, ["false", t("Top-level only")], ["true", t("Children only")]] },
  ];
  return [
    { name: "event", label: t("When"), options: translated(eventPhrases) },
    { name: "name", label: t("Name"), maxLength: limits.nameCharacters },
    {
      name: "run",
      label: t("Command"),
      kind: "lines",
      isCode: true,
      required: true,
      hint: hook
        ? t("The event is JSON on its standard input. A changed command gets your login shell's environment.")
        : t("The event is JSON on its standard input."),
    },
    { name: "timeout", label: t("Timeout, in seconds"), kind: "number", required: true },
    ...(event === "task.waiting"
      ? [{ name: "waitingReason", label: t("Reason"), options: [any, ...translated(reasonPhrases)] }]
      : []),
    ...(/^(task|ask)\./.test(event) ? byTask : []),
    ...(event.startsWith("app.") ? [] : byPlace),
  ];
}

function valuesOf({ event, name, run, timeout, filters: { projectId: project, ...filters } }: Hook): Values {
  const all = Object.entries({ event, name, run, timeout, project, ...filters });
  return Object.fromEntries(all.map(([field, value]) => [field, String(value ?? "")]));
}

const optionOfField: Record<string, HookOption> = {
  name: "name",
  directory: "directory",
  project: "project",
  agentType: "agent-type",
  waitingReason: "waiting-reason",
  child: "child",
};

/** The input for the fields that have a value. */
function inputFrom({ timeout, child, ...texts }: Values): Omit<Input<"hooks.update">, "hookId"> {
  return {
    ...Object.fromEntries(Object.entries(texts).filter(([, value]) => value !== "")),
    ...(timeout && { timeout: Number(timeout) }),
    ...(child && (child === "true" ? { child: true } : { noChild: true })),
  };
}

export async function editHook(hook?: Hook): Promise<void> {
  const [projects, agents] = await Promise.all([read("project.list", {}), read("agents.list", { quick: true })]);
  askFor({
    title: hook ? t("Edit") : t("New hook"),
    verb: t("Save"),
    fields: ({ event = "" }) =>
      fieldsFor(
        event,
        hook,
        projects.map(({ id, name }) => [id, name]),
        optionsOf(agents.map(({ id }) => id)),
      ),
    initial: hook ? valuesOf(hook) : { event: "task.waiting", timeout: "60" },
    submit(values, edits) {
      if (!hook) return act("hooks.add", inputFrom(values) as Input<"hooks.add">);
      const unset = Object.keys(edits).flatMap((name) => (edits[name] === "" && optionOfField[name]) || []);
      return act("hooks.update", { hookId: hook.id, ...inputFrom(edits), unset });
    },
  });
}
