// Schedules, as a person reads them.
import type { Autorun, Occurrence } from "../../contract/operations/autoruns.ts";
import { localTime } from "./morning.ts";
import { type Cell, type Coloured, fields, listing, oneLine, paint, plain, shorten, table } from "./text.ts";
import type { Views } from "./types.ts";

const SHOWN_RUNS = 10;
const SHOWN_CHARACTERS = 300;

const colours = { starting: "cyan", started: "dim", skipped: "yellow", missed: "yellow", failed: "red" } as const;

const statusCell = (status: Occurrence["status"] | null): Cell =>
  status ? { text: status, colour: colours[status] } : "";

function timingOf({ expression, timezone, minutes, at }: Autorun): string {
  if (at) return `once, ${localTime(at)}`;
  return expression ? `${expression} (${timezone})` : `every ${minutes} min`;
}

function nextOf({ nextRunAt, problem }: Autorun): Coloured {
  if (nextRunAt) return { text: localTime(nextRunAt), colour: "cyan" };
  return problem ? { text: "switched off", colour: "red" } : { text: "off", colour: "dim" };
}

function describeAutorun({ autorun }: { autorun: Autorun }): string {
  const { id, name, options, lastRunAt, lastRunStatus, lastTaskId, lastFleetRunId, problem } = autorun;
  const spelled = Object.entries(options).map(([option, value]) => [
    option.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`),
    value === true ? "yes" : typeof value === "string" ? shorten(oneLine(value), SHOWN_CHARACTERS) : value,
  ]);
  const facts = fields({
    schedule: id,
    name,
    when: timingOf(autorun),
    "next run": nextOf(autorun).text,
    "last run": lastRunAt && `${localTime(lastRunAt)}, ${lastRunStatus}`,
    "last task": lastTaskId,
    "last Fleet run": lastFleetRunId,
    ...Object.fromEntries(spelled),
  });
  return problem ? `${facts}\n${paint("red", plain(problem.message))}` : facts;
}

const runTable = (runs: Occurrence[]): string =>
  table(
    ["DUE", "STATUS", "WORK, OR WHY NOT"],
    runs
      .slice(0, SHOWN_RUNS)
      .map((run) => [
        localTime(run.dueAt) + (run.isManual ? " (by hand)" : ""),
        statusCell(run.status),
        run.reason ?? run.taskId ?? run.fleetRunId ?? "",
      ]),
  );

export const autorunViews: Views = {
  "autorun.list": ({ autoruns }) =>
    listing(
      "No schedules. `cockpit autorun create --help` shows how to make one.",
      ["ID", "NAME", "WHEN", "NEXT RUN", "LAST RUN"],
      autoruns.map((one) => [one.id, one.name, timingOf(one), nextOf(one), statusCell(one.lastRunStatus)]),
    ),
  "autorun.get": (answer) =>
    [describeAutorun(answer), ...(answer.runs.length > 0 ? [runTable(answer.runs)] : [])].join("\n\n"),
  "autorun.create": describeAutorun,
  "autorun.update": describeAutorun,
  "autorun.toggle": describeAutorun,
  "autorun.run": ({ autorun: { lastTaskId, lastFleetRunId } }) =>
    `Started.\n${paint("dim", `Next: cockpit ${lastTaskId ? `task wait ${lastTaskId}` : `fleet wait ${lastFleetRunId}`}`)}`,
  "autorun.remove": ({ autorun }) => `Removed ${autorun.id}. The tasks that it started stay.`,
};
