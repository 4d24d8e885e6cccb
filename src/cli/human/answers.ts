// Each operation's answer, as a person reads it.

import type { Failure } from "../../contract/errors.ts";
import type { OperationName, Output } from "../../contract/operations/index.ts";
import type { Project, TaskAnswer } from "../../contract/views.ts";
import { literal } from "../../helpers/text.ts";
import { setExitStatus } from "../json-output.ts";
import { automationViews } from "./automation.ts";
import { browserViews } from "./browser.ts";
import { finishingViews } from "./finishing.ts";
import { describeItems } from "./items.ts";
import { resourceViews } from "./resources.ts";
import { shortPath } from "./state.ts";
import { ageOf, taskDetail, withFields, withNextStep } from "./task.ts";
import { type Cell, fields, listing, oneLine, paint, plain, print, printWarning, table, type Views } from "./text.ts";
import { workViews } from "./work.ts";

const lookupViews: Views = {
  search: ({ hits, indexing }) =>
    [
      ...hits.map(({ taskId, taskName, itemId, excerpt }) =>
        [`${paint("bold", taskId)}  ${oneLine(taskName)}`, itemId && `  ${paint("dim", oneLine(excerpt))}`]
          .filter(Boolean)
          .join("\n"),
      ),
      ...(hits.length === 0 ? ["Nothing was found."] : []),
      ...(indexing ? [paint("yellow", "Older items are still being indexed, so some may be missing.")] : []),
    ].join("\n"),
  "task.commands": ({ commands }) =>
    listing(
      "The agent lists no commands or skills.",
      ["COMMAND", "DESCRIPTION"],
      commands.map(({ invocation, argumentHint, description }) => [
        `${invocation} ${argumentHint ?? ""}`.trim(),
        description,
      ]),
    ),
  "task.debug": ({ frames }) =>
    frames
      .map(({ at, from, text }) => `${paint("dim", at)} ${from === "agent" ? "←" : "→"} ${literal(text)}`)
      .join("\n") || "No frames. A task in a terminal has none.",
  "task.import"(answer) {
    if (!("sessions" in answer)) return withNextStep(answer);
    // Not a table, which would cut the id short on a narrow screen.
    const lines = answer.sessions.map(({ sessionId, agentType, updatedAt, directory, title }) => {
      const facts = oneLine(`${agentType}, ${ageOf(updatedAt)}, ${shortPath(directory)}`);
      return `${paint("bold", oneLine(sessionId))}  ${paint("dim", facts)}\n  ${oneLine(title)}`;
    });
    return lines.length > 0
      ? [...lines, paint("dim", "Next: cockpit task import SESSION")].join("\n")
      : "No sessions were found.";
  },
};

const verdict = (isGood: boolean, good: string, bad: string): Cell =>
  isGood ? { text: good, colour: "green" } : { text: bad, colour: "yellow" };

const projectFields = ({ id, name, folders }: Project): string =>
  fields({
    id,
    name,
    ...Object.fromEntries(folders.map((folder, index) => [index ? `folder ${index + 1}` : "primary", folder])),
  });

function whyNotReady({ installed, enabled, signedIn }: Output<"agents.add">): string {
  if (!installed || !enabled) return installed ? "switched off" : "not installed";
  return signedIn === false ? "signed out" : "does not start";
}

const accountTable = (accounts: Output<"usage">): string =>
  table(
    ["AGENT", "ACCOUNT", "SIGNED IN", "USED", "LIMITED UNTIL"],
    accounts.map(({ agentType, name, signedIn, usage, limitedUntil, isLimited, isForNewTasks }) => [
      agentType,
      isForNewTasks ? `${name} (new tasks)` : name,
      signedIn === null ? "unknown" : verdict(signedIn, "yes", "no"),
      usage
        ?.map((window) => `${window.usedPercent?.toFixed(0) ?? "?"}% until ${window.resetsAt?.slice(5, 16) ?? "?"}`)
        .join(", ") ?? "unknown",
      limitedUntil ?? (isLimited ? "unknown" : ""),
    ]),
  );

const views: Views = {
  ...automationViews,
  ...lookupViews,
  ...browserViews,
  ...workViews,
  ...finishingViews,
  ...resourceViews,
  "task.open": ({ path }) => `Opened ${plain(path)}.`,
  "task.get": taskDetail,
  "task.lookup": (task) => (task ? withNextStep(task) : "No task has that key."),
  "task.logs": ({ conversation, terminalOutput }) =>
    [describeItems(conversation), plain(terminalOutput)].join("\n").trimEnd(),
  "task.send": (task) => `${task.queued ? "Queued." : "Sent."}\n${withNextStep(task)}`,
  "task.queue": ({ queue, held, cleared }) =>
    queue.length === 0
      ? `The queue is empty${cleared > 0 ? `; ${cleared} cleared` : ""}.`
      : table(
          ["ID", "FROM", held ? "MESSAGE (held until the next send or resume)" : "MESSAGE"],
          queue.map(({ messageId, trigger, text }) => [messageId.slice(0, 8), trigger, text]),
        ),
  "task.approval-mode": (task) =>
    withFields(task, { "approval mode": task.approvalMode, "from the next turn": task.pendingApprovalMode }),
  "task.model": (task) =>
    withFields(task, {
      model: task.model ?? "the agent's default",
      effort: task.effort,
      "from the next turn": [task.plannedAgentType, task.plannedModel, task.plannedEffort].filter(Boolean).join(", "),
    }),
  "task.agent": (task) => withFields(task, { agent: task.agentType, "from the next turn": task.plannedAgentType }),
  "task.project": (task) => withFields(task, { project: task.project?.name ?? "none" }),
  "task.complete": (task) => withFields(task, { branch: task.worktree?.branch, "uncommitted work": task.rescueRef }),
  "task.remove": ({ removedTaskIds, rescueRefs }) =>
    [
      `Removed ${removedTaskIds.join(", ") || "nothing"}.`,
      ...Object.values(rescueRefs).map((ref) => `Uncommitted work is saved in ${ref}.`),
    ].join("\n"),
  "project.list": (projects) =>
    listing(
      "No projects. `cockpit project create --help` shows how to make one.",
      ["ID", "NAME", "FOLDERS"],
      projects.map(({ id, name, folders }) => [id, name, folders.join(", ")]),
    ),
  "project.create": projectFields,
  "project.get": projectFields,
  "project.update": projectFields,
  "project.remove": ({ name }) => `Removed the project ${plain(name)}. Its folders stay.`,
  "agents.list": (agents) =>
    [
      table(
        ["ID", "NAME", "VERSION", "STATE"],
        agents.map((agent) => [
          agent.id,
          agent.name,
          agent.version ?? "",
          verdict(agent.advice === null, "ready", whyNotReady(agent)),
        ]),
      ),
      paint("dim", "`cockpit doctor` says what each needs, and --json lists their abilities."),
    ].join("\n"),
  "agents.install": ({ name, advice }) => `${name} is installed. ${plain(advice ?? "")}`,
  "accounts.list": accountTable,
  usage: accountTable,
  "accounts.create": ({ agentType, name, directory }) =>
    `${fields({ name, directory })}\n${paint("dim", `Next: cockpit accounts login ${name} --agent-type ${agentType}`)}`,
  "accounts.login": ({ agentType, name, signedIn }) =>
    signedIn === null
      ? `The sign-in has ended, but ${agentType} does not say whether it worked.`
      : `The ${agentType} account ${name} is ${signedIn ? "signed in" : "still signed out"}.`,
  "accounts.default": ({ agentType, account }) =>
    `New ${agentType} tasks use ${account === "auto" ? "Auto" : `the account ${account}`}.`,
  "task.account": (task) => withFields(task, { account: task.isAutoAccount ? `${task.account} (auto)` : task.account }),
  "agents.models": (models) =>
    table(
      ["MODEL", "NAME", "EFFORTS", "TIERS"],
      models.map(({ id, name, isDefault, efforts, serviceTiers }) => [
        id,
        isDefault ? `${name} *` : name,
        efforts.join(" "),
        serviceTiers.join(" "),
      ]),
    ),
  "web.devices": ({ devices }) =>
    listing(
      "No device is signed in. `cockpit web` gives a link.",
      ["ID", "NAME", "THROUGH", "LAST SEEN"],
      devices.map(({ id, name, origin, lastSeenAt }) => [id, name, origin, lastSeenAt]),
    ),
  "web.revoke": ({ revokedDeviceIds }) => `Signed out ${revokedDeviceIds.join(", ") || "no device"}.`,
  "hosts.add": ({ name }) => `Added ${name}. Try: cockpit ls --host ${name}`,
  "hosts.remove": ({ name }) => `Removed the alias ${name}.`,
  "hosts.list": (hosts) =>
    listing(
      "No aliases. `cockpit hosts add --help` shows how to add one.",
      ["NAME", "DESTINATION", "COMMAND"],
      hosts.map(({ name, destination, cockpitPath }) => [name, destination, cockpitPath]),
    ),
  "settings.list": (values) =>
    table(
      ["SETTING", "VALUE"],
      Object.entries(values).map(([key, value]) => [key, JSON.stringify(value)]),
    ),
  "system-prompt.list": (prompts) =>
    table(
      ["NAME", "TEXT"],
      prompts.map(({ name, text }) => [name, text]),
    ),
  backup: ({ path, tasks, rescueRefs }) => fields({ backup: path, tasks, "uncommitted work": rescueRefs.join(", ") }),
  doctor: ({ checks }) =>
    checks
      .map(
        ({ name, ok, detail }) => `${ok ? paint("green", "✓") : paint("yellow", "✗")} ${plain(name)}: ${plain(detail)}`,
      )
      .join("\n"),
};

export function printForPerson(name: OperationName, data: unknown): void {
  const { warning, ...rest } = (data ?? {}) as Partial<TaskAnswer>;
  const view = views[name] as ((data: unknown) => string) | undefined;
  print(view?.(data) ?? (rest.taskId ? withNextStep(data as TaskAnswer) : fields(rest)));
  printWarning(warning);
}

export function printFailure(failure: Failure): void {
  const [first, ...rest] = plain(failure.error).split("\n");
  print([`${paint("red", "Error:")} ${first} ${paint("dim", `(${failure.code})`)}`, ...rest].join("\n"));
  setExitStatus(failure, false);
}
