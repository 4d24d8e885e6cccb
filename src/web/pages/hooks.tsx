import { ChevronRight, Plus, Webhook } from "lucide-react";
import { type ReactElement, use } from "react";
import stripAnsi from "strip-ansi";
import type { Hook, HookFilters, HookRun } from "../../contract/operations/hooks.ts";
import { saidIn } from "../../contract/sentences/said.ts";
import { act, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { useAgents } from "../connection/tasks.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { deleting, showDialog } from "../ui/dialogs.tsx";
import { Menu } from "../ui/menu.tsx";
import { Entry, Page, Section } from "../ui/page.tsx";
import { useWorded } from "../ui/said.tsx";
import { Empty, Failure, Loaded } from "../ui/states.tsx";
import { type State, StateBadge, StateIcon } from "../ui/status.tsx";
import { attempt } from "../ui/toasts.tsx";
import { formatTime, t } from "../words/index.ts";
import { editHook, eventPhrases, reasonPhrases } from "./hook-dialog.ts";

const states: Record<HookRun["status"], State> = {
  pending: "running",
  succeeded: "completed",
  failed: "failed",
  timed_out: "failed",
  skipped: "skipped",
};

const nameOf = ({ name, event }: Pick<Hook, "event"> & Partial<Hook>): string => name ?? t(eventPhrases[event]);

function useFilterWords({ projectId, directory, agentType, waitingReason, child }: HookFilters): string[] {
  const project = useRead("project.list", {}, UNTIL_EVENT).data?.find(({ id }) => id === projectId);
  const agent = useAgents()?.find(({ id }) => id === agentType);
  return [
    waitingReason && t(reasonPhrases[waitingReason]),
    project?.name,
    directory,
    agent?.name ?? agentType,
    child !== undefined && t(child ? "Children only" : "Top-level only"),
  ].filter((words) => typeof words === "string");
}

function outcomeOf({ status, exitCode }: HookRun): string {
  if (status === "timed_out") return t("Timed out");
  if (status === "skipped") return t("Skipped");
  return exitCode ? `${t("Exit code")} ${exitCode}` : "";
}

const Output = ({ run }: { run: HookRun }): ReactElement => (
  <Code text={stripAnsi(useWorded(saidIn(run, "output") || t("No output.")).text)} />
);

function TestResult({ answer }: { answer: Promise<{ run: HookRun } | { error: unknown }> }): ReactElement {
  const result = use(answer);
  if ("error" in result) return <Failure error={result.error} />;
  return (
    <div className="stack">
      <div className="row" role="status">
        <StateBadge state={states[result.run.status]} />
        <small>{outcomeOf(result.run)}</small>
      </div>
      <Output run={result.run} />
    </div>
  );
}

/** The dialog opens at once, as a command may take a while. */
function test(hook: Hook): void {
  const answer = act("hooks.test", { hookId: hook.id }).catch((error: unknown) => ({ error }));
  showDialog({ title: t("Test: {name}", { name: nameOf(hook) }), content: <TestResult answer={answer} /> });
}

function HookEntry({ hook }: { hook: Hook }): ReactElement {
  const [one, name] = [{ hookId: hook.id }, nameOf(hook)];
  const filters = useFilterWords(hook.filters);
  const actions = [
    { label: t("Edit"), run: () => editHook(hook) },
    { label: t("Run a test"), run: () => test(hook) },
  ];
  const detail = (
    <>
      <p>{[...(hook.name ? [t(eventPhrases[hook.event])] : []), ...filters].join(" · ")}</p>
      <code className="clip">{hook.run}</code>
      {hook.hasLostProject && (
        <small className="tone-warning">
          {t("Its project was deleted, so it never runs. Edit it to choose another.")}
        </small>
      )}
    </>
  );
  return (
    <Entry title={name} detail={detail}>
      <label className="row">
        <input
          type="checkbox"
          checked={hook.enabled}
          onChange={() => attempt(() => act(hook.enabled ? "hooks.disable" : "hooks.enable", one))}
        />
        {t("On")}
      </label>
      <Menu
        label={t("Menu of {name}", { name })}
        groups={[
          actions,
          [deleting(name, t("If its command is running, that ends too."), () => act("hooks.remove", one))],
        ]}
      />
    </Entry>
  );
}

function Runs({ hooks }: { hooks: Hook[] }): ReactElement | false {
  const runs = useRead("hooks.runs", { limit: 30 }).data?.runs ?? [];
  return (
    runs.length > 0 && (
      <Section title={t("Runs")}>
        <ul className="list compact">
          {runs.map((run) => (
            <li key={run.id}>
              <details>
                <summary>
                  <ChevronRight aria-hidden />
                  <StateIcon state={states[run.status]} />
                  <span className="clip grow">
                    {nameOf(hooks.find(({ id }) => id === run.hookId) ?? { event: run.event })}
                    {run.taskName && <span className="faint"> · {run.taskName}</span>}
                  </span>
                  <small>{outcomeOf(run)}</small>
                  <time className="faint">{formatTime(run.createdAt)}</time>
                </summary>
                {run.taskId && <a href={`#task/${run.taskId}`}>{run.taskName ?? t("Task")}</a>}
                <Output run={run} />
              </details>
            </li>
          ))}
        </ul>
      </Section>
    )
  );
}

export default function Hooks(): ReactElement {
  const add = (
    <Button icon={Plus} run={() => editHook()}>
      {t("New hook")}
    </Button>
  );
  return (
    <Page title={t("Hooks")} actions={add}>
      <Loaded query={useRead("hooks.list", {})}>
        {({ hooks }) =>
          hooks.length === 0 ? (
            <Empty
              icon={Webhook}
              title={t("No hooks yet")}
              text={t("A hook runs a command of yours when a task waits, fails or ends.")}
            />
          ) : (
            <>
              <ul className="list">
                {hooks.map((hook) => (
                  <HookEntry key={hook.id} hook={hook} />
                ))}
              </ul>
              <Runs hooks={hooks} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
