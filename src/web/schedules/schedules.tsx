import { CalendarClock, Plus } from "lucide-react";
import type { ReactElement } from "react";
import type { Autorun, Occurrence } from "../../contract/operations/autoruns.ts";
import { act, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { go } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { deleting } from "../ui/dialogs.tsx";
import { Menu } from "../ui/menu.tsx";
import { Empty, Entry, Loaded, Page } from "../ui/page.tsx";
import { Advice } from "../ui/said.tsx";
import { labelOf, type State } from "../ui/status.tsx";
import { attempt } from "../ui/toasts.tsx";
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
          <small className="tone-bad">
            <Advice of={problem} field="message" />
          </small>
        </div>
      )}
    </>
  );
  return (
    <Entry title={<a href={`#schedules/${id}`}>{name}</a>} detail={detail}>
      <label className="row">
        <input
          type="checkbox"
          checked={enabled}
          onChange={() => attempt(() => act("autorun.toggle", { ...one, [enabled ? "off" : "on"]: true }))}
        />
        {t("On")}
      </label>
      <Menu
        label={t("Menu of {name}", { name })}
        groups={[actions, [deleting(name, t("The tasks that it started stay."), () => act("autorun.remove", one))]]}
      />
    </Entry>
  );
}

export default function Schedules(): ReactElement {
  const add = (
    <Button icon={Plus} onClick={() => go("schedules/new")}>
      {t("New schedule")}
    </Button>
  );
  return (
    <Page title={t("Schedules")} actions={add}>
      <Loaded query={useRead("autorun.list", {}, UNTIL_EVENT)}>
        {({ autoruns }) =>
          autoruns.length === 0 ? (
            <Empty
              icon={CalendarClock}
              title={t("No schedules yet")}
              text={t("A schedule starts a task, sends a message or runs a Fleet at the times that you choose.")}
            />
          ) : (
            <ul className="list">
              {autoruns.map((autorun) => (
                <ScheduleEntry key={autorun.id} autorun={autorun} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Page>
  );
}
