// One schedule: its form, and its latest runs.

import type { ReactElement } from "react";
import type { Autorun, Occurrence } from "../../contract/operations/autoruns.ts";
import { saidIn } from "../../contract/sentences/said.ts";
import { act, andThen, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { useTasks } from "../connection/tasks.ts";
import { discard } from "../drafts/kept.ts";
import { type Given, useOffer } from "../new-task/plan.ts";
import { go } from "../shell/route.ts";
import { newestFirst } from "../shell/tree.ts";
import { Fields } from "../ui/fields.tsx";
import { FoldSummary } from "../ui/folds.tsx";
import { Form, FormButtons, useEdits } from "../ui/form.tsx";
import { Entry, Failure, Loaded, Page, Section } from "../ui/page.tsx";
import { Advice } from "../ui/said.tsx";
import { StateBadge } from "../ui/status.tsx";
import { formatTime, t } from "../words/index.ts";
import { changesBetween, firstValues, formOf, valuesOf } from "./form-values.ts";
import { linkTo, runStates } from "./schedules.tsx";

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
export default function ScheduleScreen({ subject }: { subject: string }): ReactElement {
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
