import { CalendarClock, Plus } from "lucide-react";
import type { ReactElement } from "react";
import type { Autorun, Occurrence } from "../../contract/operations/autoruns.ts";
import { act, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { go } from "../shell/route.ts";
import { Button, OnSwitch } from "../ui/button.tsx";
import { deleting } from "../ui/dialogs.tsx";
import { EntryMenu } from "../ui/menu.tsx";
import { Empty, Entry, LoadedList, Page } from "../ui/page.tsx";
import { Advice } from "../ui/said.tsx";
import { labelOf, type State } from "../ui/status.tsx";
import { formatTime, t } from "../words/index.ts";

export const runStates: Record<Occurrence["status"], State> = {
  starting: "running",
  started: "started",
  skipped: "skipped",
  missed: "missed",
  failed: "unstarted",
};

export const linkTo = (taskId: string | null, fleetRunId: string | null): string | undefined =>
  taskId ? `#task/${taskId}` : fleetRunId ? `#fleet/${fleetRunId}` : undefined;

function Timing({ autorun: { expression, timezone, minutes, at } }: { autorun: Autorun }): ReactElement {
  if (!expression)
    return <>{at ? `${t("Once")}: ${formatTime(at)}` : t("Every {count} min", { count: minutes ?? 0 })}</>;
  return (
    <>
      <code>{expression}</code> · {timezone}
    </>
  );
}

function ScheduleEntry({ autorun }: { autorun: Autorun }): ReactElement {
  const { id, name, enabled, nextRunAt, lastRunAt, lastRunStatus, lastTaskId, lastFleetRunId, problem } = autorun;
  const one = { autorunId: id };
  const actions = [
    { label: t("Edit"), run: () => go(`schedules/${id}`) },
    { label: t("Run now"), run: () => act("autorun.run", one) },
  ];
  const remove = deleting(name, t("The tasks that it started stay."), () => act("autorun.remove", one));
  const detail = (
    <>
      <div>
        <Timing autorun={autorun} />
        {nextRunAt && ` · ${t("Next: {time}", { time: formatTime(nextRunAt) })}`}
      </div>
      {lastRunAt && lastRunStatus && (
        <a href={lastRunStatus === "started" ? linkTo(lastTaskId, lastFleetRunId) : `#schedules/${id}`}>
          {t("Last: {time}, {status}", { time: formatTime(lastRunAt), status: labelOf(runStates[lastRunStatus]) })}
        </a>
      )}
      {problem && (
        <div>
          <Advice as="small" className="tone-bad" of={problem} field="message" />
        </div>
      )}
    </>
  );
  return (
    <Entry title={<a href={`#schedules/${id}`}>{name}</a>} detail={detail}>
      <OnSwitch isOn={enabled} toggle={() => act("autorun.toggle", { ...one, [enabled ? "off" : "on"]: true })} />
      <EntryMenu name={name} actions={actions} remove={remove} />
    </Entry>
  );
}

export default function Schedules(): ReactElement {
  const add = (
    <Button icon={Plus} onClick={() => go("schedules/new")}>
      {t("New schedule")}
    </Button>
  );
  const text = t("A schedule starts a task, sends a message or runs a Fleet at the times that you choose.");
  const empty = <Empty icon={CalendarClock} title={t("No schedules yet")} text={text} />;
  return (
    <Page title={t("Schedules")} actions={add}>
      <LoadedList query={useRead("autorun.list", {}, UNTIL_EVENT)} empty={empty}>
        {({ autoruns }) => autoruns.map((autorun) => <ScheduleEntry key={autorun.id} autorun={autorun} />)}
      </LoadedList>
    </Page>
  );
}
