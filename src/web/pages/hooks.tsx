import { ChevronRight, Plus, Webhook } from "lucide-react";
import type { ReactElement } from "react";
import stripAnsi from "strip-ansi";
import type { Hook, HookRun } from "../../contract/operations/hooks.ts";
import { useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { deleting } from "../ui/dialogs.tsx";
import { Menu } from "../ui/menu.tsx";
import { Entry, Page, Section } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type State, StateIcon } from "../ui/status.tsx";
import { attempt } from "../ui/toasts.tsx";
import { formatTime, t } from "../words/index.ts";
import { editHook, eventPhrases } from "./hook-dialog.ts";

const states: Record<HookRun["status"], State> = {
  pending: "running",
  succeeded: "completed",
  failed: "failed",
  timed_out: "failed",
  skipped: "skipped",
};

const nameOf = ({ name, event }: Pick<Hook, "event"> & Partial<Hook>): string => name ?? t(eventPhrases[event]);

function HookEntry({ hook }: { hook: Hook }): ReactElement {
  const [one, name] = [{ hookId: hook.id }, nameOf(hook)];
  const actions = [
    { label: t("Edit"), run: () => editHook(hook) },
    { label: t("Run a test"), run: () => act("hooks.test", one) },
  ];
  const detail = (
    <>
      {hook.name && `${t(eventPhrases[hook.event])} · `}
      <code>{hook.run}</code>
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
  // A hook's runs have no event of their own.
  const runs = useRead("hooks.runs", { limit: 30 }, { refetchInterval: 3000 }).data?.runs ?? [];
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
                  </span>
                  <small>
                    {run.status === "timed_out"
                      ? t("Timed out")
                      : run.exitCode
                        ? `${t("Exit code")} ${run.exitCode}`
                        : ""}
                  </small>
                  <time className="faint">{formatTime(run.createdAt)}</time>
                </summary>
                <Code text={stripAnsi(run.output) || t("No output.")} />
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
