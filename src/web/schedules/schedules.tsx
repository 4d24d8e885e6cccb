// The list of schedules, and one schedule with its form and its latest runs.

import { CalendarClock } from "lucide-react";
import type { ReactElement } from "react";
import type { Autorun, Occurrence } from "../../contract/operations/autoruns.ts";
import { saidIn } from "../../contract/sentences/said.ts";
import { act, andThen, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { useTasks } from "../connection/tasks.ts";
import { discard } from "../drafts/kept.ts";
import { type Given, useOffer } from "../new-task/plan.ts";
import { go } from "../shell/route.ts";
import { newestFirst } from "../shell/tree.ts";
import { AddButton, OnSwitch } from "../ui/button.tsx";
import { deleting } from "../ui/dialogs.tsx";
import { Fields } from "../ui/fields.tsx";
import { FoldSummary } from "../ui/folds.tsx";
import { Form, FormButtons, useEdits } from "../ui/form.tsx";
import { EntryMenu } from "../ui/menu.tsx";
import { Empty, Entry, Failure, Loaded, LoadedList, Page, Section } from "../ui/page.tsx";
import { Advice } from "../ui/said.tsx";
import { labelOf, type State, StateBadge } from "../ui/status.tsx";
import { formatTime, t } from "../words/index.ts";
import { changesBetween, firstValues, formOf, valuesOf } from "./form-values.ts";

const runStates: Record<Occurrence["status"], State> = {
  starting: "running",
  started: "started",
  skipped: "skipped",
  missed: "missed",
  failed: "unstarted",
};

const linkTo = (taskId: string | null, fleetRunId: string | null): string | undefined =>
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

function ScheduleList(): ReactElement {
  const add = <AddButton onClick={() => go("schedules/new")}>{t("New schedule")}</AddButton>;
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

function ScheduleForm({ autorun, ...lists }: Pick<Given, "agents" | "projects"> & { autorun?: Autorun }): ReactElement {
  const owner = `schedule/${autorun?.id ?? "new"}`;
  const stored = autorun ? valuesOf(autorun) : firstValues();
  const usualAgent = useRead("settings.get", autorun ? null : { key: "defaultAgent" }).data?.value;
  const [values, setValues] = useEdits(owner, {
    ...(typeof usualAgent === "string" && { agentType: usualAgent }),
    ...stored,
  });
  const given = { ...lists, isFork: false, stored };
  const tasks = newestFirst([...useTasks(({ byId }) => byId).values()].filter(({ status }) => status !== "completed"));
  const form = formOf(useOffer(given, values), tasks, values);
  const before = formOf(useOffer(given, stored), tasks, stored);
  function leave(): void {
    discard(owner);
    go("schedules");
  }
  function save(): Promise<unknown> {
    const { name = "" } = values;
    if (!autorun) return act("autorun.create", { name, ...form.timing, ...form.work });
    const changes = { ...(name !== stored.name && { name }), ...changesBetween(before, form) };
    return act("autorun.update", { autorunId: autorun.id, ...changes });
  }
  return (
    <Form className="stack" submit={() => andThen(save(), leave)}>
      <Fields fields={form.head} values={values} onChange={setValues} />
      <Fields fields={form.main} values={values} onChange={setValues} />
      {form.more.length > 0 && (
        <details className="more">
          <FoldSummary>{t("More options")}</FoldSummary>
          <Fields fields={form.more} values={values} onChange={setValues} />
        </details>
      )}
      <FormButtons cancel={leave}>{t("Save")}</FormButtons>
    </Form>
  );
}

const Runs = ({ runs }: { runs: Occurrence[] }): ReactElement => (
  <Section title={t("Runs")}>
    <ul className="list compact">
      {runs.map(({ dueAt, status, reason, reasonFacts, taskId, fleetRunId }) => (
        <Entry
          key={dueAt}
          title={<a href={linkTo(taskId, fleetRunId)}>{formatTime(dueAt)}</a>}
          detail={reason && <Advice of={{ reason, reasonFacts }} field="reason" />}
        >
          <StateBadge state={runStates[status]} />
        </Entry>
      ))}
    </ul>
  </Section>
);

/** The subject `new` is a schedule that is still to be made. */
function ScheduleScreen({ subject }: { subject: string }): ReactElement {
  const agents = useRead("agents.list", { quick: true }, UNTIL_EVENT);
  const projects = useRead("project.list", {}, UNTIL_EVENT);
  const stored = useRead("autorun.get", subject === "new" ? null : { autorunId: subject }, { gcTime: 0 });
  const formFor = (autorun?: Autorun): ReactElement => (
    <Loaded query={agents}>
      {(all) => (
        <Loaded query={projects}>{(known) => <ScheduleForm agents={all} projects={known} autorun={autorun} />}</Loaded>
      )}
    </Loaded>
  );
  if (subject === "new") return <Page title={t("New schedule")}>{formFor()}</Page>;
  return (
    <Page title={stored.data?.autorun.name ?? t("Schedules")}>
      <Loaded query={stored}>
        {({ autorun, runs }) => (
          <>
            {autorun.problem && <Failure error={saidIn(autorun.problem, "message")} />}
            {formFor(autorun)}
            {runs.length > 0 && <Runs runs={runs} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

export default function Schedules({ subject }: { subject: string | undefined }): ReactElement {
  return subject ? <ScheduleScreen subject={subject} /> : <ScheduleList />;
}
