import { ChevronLeft } from "lucide-react";
import { type ReactElement, useState } from "react";
import { everyNodeOf, saysMoreThanStatus, stateOfRun } from "../../contract/fleet-nodes.ts";
import type { FleetRun } from "../../contract/operations/fleet-views.ts";
import { changeRunBudget, RunBudget } from "../bounds/hold-ups.tsx";
import { useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import { guardPresses } from "../inbox/press-guard.ts";
import { go } from "../shell/route.ts";
import { askFor, deleting } from "../ui/dialogs.tsx";
import { type Action, Menu, offered } from "../ui/menu.tsx";
import { Section } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { StateBadge } from "../ui/status.tsx";
import { passOn } from "../ui/toasts.tsx";
import { formatTime, t } from "../words/index.ts";
import { Canvas } from "./canvas.tsx";
import { HistoryLine } from "./history-line.tsx";
import { NodeDetail } from "./node-detail.tsx";

/** A run has no field that would say how its landing ended, so the answer is waited for. */
const LANDING_SECONDS = 3 * 60 * 60;
const LAST_EVENTS = 50;

function actionsFor({ id: runId, name, status, endedAt, branch, rejectedGate }: FleetRun): Action[] {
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
      passOn(message ?? t("Running"), status === "landed" ? "good" : "bad");
    return answer;
  }
  return offered(
    status === "completed" && !rejectedGate && branch !== null && { label: t("Land"), run: land },
    status === "running" && { label: t("Pause"), run: () => act("fleet.pause", { runId }) },
    status === "paused" && { label: t("Resume"), run: () => act("fleet.resume", { runId }) },
    (status !== "completed" || rejectedGate !== undefined) && {
      label: t("Change the budget"),
      run: () => changeRunBudget(runId),
    },
    { label: t("Run again"), run: async () => go(`fleet/${(await act("fleet.rerun", { runId })).runId}`) },
    endedAt
      ? deleting(name, t("This deletes the run, with its tasks and worktrees. Its branches stay."), remove)
      : { label: t("Stop"), isDangerous: true, run: stop },
  );
}

function History({ runId }: { runId: string }): ReactElement {
  const logged = useRead("fleet.logs", { runId }).data?.events ?? [];
  const events = logged.map((one) => (one.isRejection ? { ...one, event: "rejected" } : one));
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
                <strong>{node}</strong> <HistoryLine event={event} message={message} />
              </span>
            </li>
          ))}
      </ol>
    </Section>
  );
}

function Run({ run }: { run: FleetRun }): ReactElement {
  const [chosenId, choose] = useState<string>();
  const nodes = everyNodeOf(run.nodes);
  // Keep the automatically selected node selected while it waits, as the user may be answering it.
  const [suggestedId, suggest] = useState<string>();
  const waiting = nodes.filter(({ waitingFor }) => waitingFor);
  const suggested =
    waiting.find(({ id }) => id === suggestedId) ??
    waiting[0] ??
    nodes.findLast(({ status, canRetry }) => status === "failed" && canRetry) ??
    nodes.findLast(({ canRetry }) => canRetry);
  if (suggested?.id !== suggestedId) suggest(suggested?.id);
  const chosen = nodes.find(({ id }) => id === chosenId) ?? suggested;
  const notable = suggested ?? nodes.findLast(({ status }) => status === "running");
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
          <StateBadge state={stateOfRun(run)} />
          {saysMoreThanStatus(run) && <StateBadge state={run.outcome} />}
        </div>
        <Menu label={t("Run menu")} groups={[actionsFor(run)]} />
      </header>
      <div className="run">
        <Canvas nodes={run.nodes} chosen={chosen?.id} notable={notable?.id} choose={choose} />
        <aside ref={guardPresses} className="stack padded" aria-label={t("Side panel")} tabIndex={0}>
          <RunBudget run={run} />
          {chosen && <NodeDetail key={chosen.id} run={run} node={chosen} />}
          <History runId={run.id} />
        </aside>
      </div>
    </>
  );
}

export default function RunScreen({ runId }: { runId: string }): ReactElement {
  return <Loaded query={useRead("fleet.status", { runId })}>{({ run }) => <Run run={run} />}</Loaded>;
}
