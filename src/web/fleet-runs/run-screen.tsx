import { ChevronLeft } from "lucide-react";
import { type ReactElement, useMemo, useState } from "react";
import stripAnsi from "strip-ansi";
import type { FleetNode, FleetRun } from "../../contract/operations/fleet-views.ts";
import { changeRunBudget, HoldUps, RunBudget } from "../bounds/hold-ups.tsx";
import { useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import { useTask } from "../connection/tasks.ts";
import { AskForm } from "../inbox/ask-form.tsx";
import { useAsks } from "../inbox/items.ts";
import { Requests } from "../inbox/requests.tsx";
import { go } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { askFor, deleting } from "../ui/dialogs.tsx";
import { type Action, Menu, offered } from "../ui/menu.tsx";
import { Section } from "../ui/page.tsx";
import { Failure, Loaded } from "../ui/states.tsx";
import { StateBadge } from "../ui/status.tsx";
import { Prose } from "../ui/text.tsx";
import { tell } from "../ui/toasts.tsx";
import { formatTime, t } from "../words/index.ts";
import { Graph, stateOfNode } from "./graph.tsx";
import { draw } from "./layout.ts";

/** A run has no field that would say how its landing ended, so the answer is waited for. */
const LANDING_SECONDS = 3 * 60 * 60;
const LAST_EVENTS = 50;
const SMALLEST_ZOOM = 0.6;
const CANVAS_MARGIN = 32;

const flatten = (nodes: FleetNode[]): FleetNode[] => nodes.flatMap((node) => [node, ...flatten(node.nodes ?? [])]);

function actionsFor({ id: runId, name, status, endedAt, branch }: FleetRun): Action[] {
  const stop = (): void =>
    askFor({
      title: name,
      text: t("This ends the run, with its agents and commands."),
      verb: t("Stop"),
      isDangerous: true,
      submit: () => act("fleet.stop", { runId }),
    });
  async function remove(): Promise<unknown> {
    const answer = await act("fleet.remove", { runId });
    go("fleet");
    return answer;
  }
  async function land(): Promise<unknown> {
    const answer = await act("fleet.land", { runId, timeout: LANDING_SECONDS });
    for (const { status, message } of answer.landings)
      tell(message ?? t("Running"), status === "landed" ? "good" : "bad");
    return answer;
  }
  return offered(
    status === "completed" && branch !== null && { label: t("Land"), run: land },
    status === "running" && { label: t("Pause"), run: () => act("fleet.pause", { runId }) },
    status === "paused" && { label: t("Resume"), run: () => act("fleet.resume", { runId }) },
    status !== "completed" && { label: t("Change the budget"), run: () => changeRunBudget(runId) },
    { label: t("Run again"), run: async () => go(`fleet/${(await act("fleet.rerun", { runId })).runId}`) },
    endedAt
      ? deleting(name, t("This deletes the run, with its tasks and worktrees. Its branches stay."), remove)
      : { label: t("Stop"), isDangerous: true, run: stop },
  );
}

function NodeDetail({ runId, node }: { runId: string; node: FleetNode }): ReactElement {
  const task = useTask(node.taskId);
  const ask = useAsks()?.find(({ id }) => id === node.askId);
  const isLive = node.status === "running" && node.type === "gate" && !node.askId;
  const output = useRead("fleet.logs", { runId, node: node.id }, { refetchInterval: isLive && 2000 }).data?.output;
  return (
    <Section title={node.title ?? node.id} actions={<StateBadge state={stateOfNode(node)} />}>
      {node.error && <Failure error={node.error} />}
      {task && <Requests task={task} />}
      {task && node.status === "running" && <HoldUps task={task} />}
      {ask && <AskForm key={ask.id} ask={ask} />}
      {output && (node.type === "agent" ? <Prose text={output} /> : <Code text={stripAnsi(output)} />)}
      <div className="row">
        {node.taskId && (
          <a className="button" href={`#task/${node.taskId}`}>
            {t("Open its task")}
          </a>
        )}
        {["failed", "interrupted", "stopped"].includes(node.status) && (
          <Button run={() => act("fleet.retry", { runId, node: node.id })}>{t("Try again")}</Button>
        )}
      </div>
    </Section>
  );
}

function History({ runId }: { runId: string }): ReactElement {
  const events = useRead("fleet.logs", { runId }).data?.events ?? [];
  return (
    <Section title={t("History")}>
      <ol className="history">
        {events
          .slice(-LAST_EVENTS)
          .reverse()
          .map(({ seq, createdAt, node, event, message }) => (
            <li key={seq}>
              <time className="faint">{formatTime(createdAt)}</time>
              <span>
                <strong>{node}</strong> {event} <span className="faint">{message}</span>
              </span>
            </li>
          ))}
      </ol>
    </Section>
  );
}

function Run({ run }: { run: FleetRun }): ReactElement {
  const [chosenId, choose] = useState<string>();
  const drawing = useMemo(() => draw(run.nodes), [run.nodes]);
  const nodes = flatten(run.nodes);
  // Keep the automatically selected node selected while it waits, as the user may be answering it.
  const [suggestedId, suggest] = useState<string>();
  const waiting = nodes.filter(({ waitingFor }) => waitingFor);
  const suggested =
    waiting.find(({ id }) => id === suggestedId) ?? waiting[0] ?? nodes.findLast(({ status }) => status === "failed");
  if (suggested?.id !== suggestedId) suggest(suggested?.id);
  const chosen = nodes.find(({ id }) => id === chosenId) ?? suggested;
  const zoom = Math.min(1, Math.max(SMALLEST_ZOOM, (innerWidth - CANVAS_MARGIN) / drawing.width));
  return (
    <>
      <header className="bar">
        <a className="button quiet icon-only" href="#fleet" aria-label={t("Fleet")}>
          <ChevronLeft aria-hidden />
        </a>
        <div className="grow">
          <h1 className="clip">{run.name}</h1>
          <small className="clip">{run.branch ?? run.directory}</small>
        </div>
        <div role="status">
          <StateBadge state={run.status} />
        </div>
        <Menu label={t("Run menu")} groups={[actionsFor(run)]} />
      </header>
      <div className="run">
        <div className="canvas" style={{ zoom }}>
          <Graph drawing={drawing} chosen={chosen?.id} choose={choose} />
        </div>
        <aside className="stack padded" aria-label={t("Side panel")} tabIndex={0}>
          <RunBudget run={run} />
          {chosen && <NodeDetail key={chosen.id} runId={run.id} node={chosen} />}
          <History runId={run.id} />
        </aside>
      </div>
    </>
  );
}

export default function RunScreen({ runId }: { runId: string }): ReactElement {
  return <Loaded query={useRead("fleet.status", { runId })}>{({ run }) => <Run run={run} />}</Loaded>;
}
