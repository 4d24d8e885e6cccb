import { Play, Workflow } from "lucide-react";
import type { ReactElement } from "react";
import type { FleetArgument, FleetListing } from "../../contract/operations/fleet-views.ts";
import { stateOfRun } from "../../contract/outcomes.ts";
import { Refusal } from "../connection/session.ts";
import { act, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { useKept } from "../drafts/kept.ts";
import { go } from "../shell/route.ts";
import { boundsIn, budgetFields } from "../task/budget.ts";
import { Button } from "../ui/button.tsx";
import { askFor } from "../ui/dialogs.tsx";
import { type Field, Fields, type Values } from "../ui/fields.tsx";
import { Empty, Entry, Loaded, Page, Section } from "../ui/page.tsx";
import { FailureText, WithCode } from "../ui/said.tsx";
import { StateBadge } from "../ui/status.tsx";
import { formatTime, t } from "../words/index.ts";

const argumentField = ({ name, description, required, default: usual }: FleetArgument): Field => ({
  name: `arg.${name}`,
  label: name,
  kind: usual?.includes("\n") ? "lines" : undefined,
  required,
  hint: [description, usual && t("Default: {value}", { value: usual })].filter(Boolean).join(" · ") || undefined,
});

const start = ({ name, path, description, args = [] }: FleetListing, directory: string): void =>
  askFor({
    title: name,
    text: description ?? undefined,
    verb: t("Start"),
    fields: [
      { name: "directory", label: t("Folder"), isFolder: true, required: true },
      ...args.map(argumentField),
      ...budgetFields(),
    ],
    initial: { directory, ...Object.fromEntries(args.map((one) => [`arg.${one.name}`, one.default ?? ""])) },
    async submit(values) {
      const answer = await act("fleet.run", {
        fleet: path,
        directory: values.directory,
        args: args.map((one) => `${one.name}=${values[`arg.${one.name}`]}`),
        ...boundsIn(values),
      });
      go(`fleet/${answer.runId}`);
      return answer;
    },
  });

function Startable(): ReactElement {
  const folders = useRead("project.list", {}, UNTIL_EVENT).data?.flatMap((project) => project.folders) ?? [];
  const [values, setValues] = useKept<Values>("fleet-folder", {});
  const directory = values.directory ?? folders[0] ?? "";
  const query = useRead("fleet.list", { directory: directory || undefined });
  return (
    <Section title={t("Start a Fleet")}>
      <Fields
        fields={[{ name: "directory", label: t("Folder"), isFolder: true, suggestions: folders }]}
        values={{ directory }}
        onChange={setValues}
      />
      <Loaded query={query}>
        {({ fleets }) =>
          fleets.length === 0 ? (
            <p className="faint">
              <WithCode
                text={t(
                  "No Fleet files here. They go in `.cockpit/fleets` in a repository, or in `fleets` in Cockpit's home.",
                )}
              />
            </p>
          ) : (
            <ul className="list">
              {fleets.map((fleet) => (
                <Entry
                  key={fleet.path}
                  title={fleet.name}
                  detail={
                    fleet.error ? <FailureText error={new Refusal("invalid_fleet", fleet.error)} /> : fleet.description
                  }
                >
                  <Button icon={Play} disabled={Boolean(fleet.error)} onClick={() => start(fleet, directory)}>
                    {t("Start")}
                  </Button>
                </Entry>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  );
}

export default function Fleets(): ReactElement {
  return (
    <Page title={t("Fleet")}>
      <Startable />
      <Section title={t("Runs")}>
        <Loaded query={useRead("fleet.runs", {}, UNTIL_EVENT)}>
          {({ runs }) =>
            runs.length === 0 ? (
              <Empty
                icon={Workflow}
                title={t("No runs yet")}
                text={t("A Fleet is a reusable graph of tasks. Start one above, or with `cockpit fleet run`.")}
              />
            ) : (
              <ul className="list">
                {runs.map((run) => (
                  <Entry
                    key={run.id}
                    title={<a href={`#fleet/${run.id}`}>{run.name}</a>}
                    detail={`${formatTime(run.createdAt)} · ${run.directory}`}
                  >
                    <StateBadge state={stateOfRun(run)} />
                  </Entry>
                ))}
              </ul>
            )
          }
        </Loaded>
      </Section>
    </Page>
  );
}
