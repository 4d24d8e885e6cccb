import type { Hook, HookEventName, HookFilters } from "../../contract/operations/hooks.ts";
import { act, read } from "../connection/socket.ts";
import { askFor } from "../ui/dialogs.tsx";
import { type Field, type Option, optionsOf, type Values } from "../ui/fields.tsx";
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

const reasonPhrases: Record<NonNullable<HookFilters["waitingReason"]>, Phrase> = {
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

function fieldsFor(event: string, isNamed: boolean, projects: Option[], agents: Option[]): Field[] {
  const any: Option = ["", t("Any")];
  const byPlace: Field[] = [
    { name: "project", label: t("Project"), options: [any, ...projects] },
    { name: "directory", label: t("Only in this folder"), isCode: true },
  ];
  const byTask: Field[] = [
    { name: "agentType", label: t("Agent"), options: [any, ...agents] },
    { name: "child", label: t("Tasks"), options: [any, ["false", t("Top-level only")], ["true", t("Children only")]] },
  ];
  return [
    { name: "event", label: t("When"), options: translated(eventPhrases) },
    { name: "name", label: t("Name"), required: isNamed },
    {
      name: "run",
      label: t("Command"),
      kind: "lines",
      isCode: true,
      required: true,
      hint: t("The event is JSON on its standard input."),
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

export async function editHook(hook?: Hook): Promise<void> {
  const [projects, agents] = await Promise.all([read("project.list", {}), read("agents.list", { quick: true })]);
  askFor({
    title: hook ? t("Edit") : t("New hook"),
    verb: t("Save"),
    fields: ({ event = "" }) =>
      fieldsFor(
        event,
        Boolean(hook?.name),
        projects.map(({ id, name }) => [id, name]),
        optionsOf(agents.map(({ id }) => id)),
      ),
    initial: hook ? valuesOf(hook) : { event: "task.waiting", timeout: "60" },
    submit({ event, run = "", timeout, child, ...rest }) {
      const input = {
        ...Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== "")),
        ...{ event: event as HookEventName, run, timeout: Number(timeout) },
        ...{ child: child === "true" || undefined, noChild: child === "false" || undefined },
      };
      return hook ? act("hooks.update", { ...input, hookId: hook.id, clearFilters: true }) : act("hooks.add", input);
    },
  });
}
