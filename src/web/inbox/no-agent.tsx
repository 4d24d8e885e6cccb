import { Bot } from "lucide-react";
import type { ReactElement } from "react";
import { saidIn, warningOf } from "../../contract/sentences/said.ts";
import { act, refresh } from "../connection/socket.ts";
import type { Agent } from "../connection/tasks.ts";
import { go } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { Empty, Entry } from "../ui/page.tsx";
import { Advice } from "../ui/said.tsx";
import { t } from "../words/index.ts";

/** A fresh install still needs a model server, which its advice says. */
const install = async (): Promise<object> =>
  warningOf(saidIn(await act("agents.install", { id: "cockpit" }), "advice"));

const isSwitchedOff = ({ id, installed, enabled }: Agent): boolean => id !== "terminal" && installed && !enabled;

/** An agent with the daemon's advice on it. `or` stands in for no advice. */
export const AgentEntry = ({ agent, or }: { agent: Agent; or?: string }): ReactElement => (
  <Entry title={agent.name} detail={<Advice of={agent} field="advice" or={or} />}>
    {agent.id === "cockpit" && !agent.installed && <Button run={install}>{t("Install")}</Button>}
  </Entry>
);

export function NoAgent({ agents }: { agents: Agent[] }): ReactElement {
  const switchedOff = agents.filter(isSwitchedOff);
  const [title, text] =
    switchedOff.length > 0
      ? [t("Your agents are switched off"), t("Switch one on, or install another. A Terminal task needs none.")]
      : [t("No agent is installed yet"), t("Install one of these. A Terminal task needs none.")];
  return (
    <>
      <Empty icon={Bot} title={title} text={text}>
        <div className="row">
          <Button look={switchedOff.length > 0 ? undefined : "primary"} onClick={() => refresh("agents")}>
            {t("Look again")}
          </Button>
          <Button onClick={() => go("new")}>{t("Start a Terminal task")}</Button>
        </div>
      </Empty>
      <ul className="list">
        {switchedOff.map(({ id, name }) => (
          <Entry key={id} title={name} detail={t("Installed, and switched off")}>
            <Button run={() => act("settings.set", { key: `agents.${id}.enabled`, value: true })}>
              {t("Switch on")}
            </Button>
          </Entry>
        ))}
        {agents.map((agent) => !agent.installed && <AgentEntry key={agent.id} agent={agent} />)}
      </ul>
    </>
  );
}
