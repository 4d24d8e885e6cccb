import { Bot } from "lucide-react";
import type { ReactElement } from "react";
import { refresh } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import type { Agent } from "../connection/tasks.ts";
import { go } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { Entry } from "../ui/page.tsx";
import { Advice, Empty } from "../ui/states.tsx";
import { t } from "../words/index.ts";

export const isUsable = ({ id, installed, enabled }: Agent): boolean => id !== "terminal" && installed && enabled;

/** A fresh install still needs a model server, which its advice says. */
const install = async (): Promise<object> => ({ warning: (await act("agents.install", { id: "cockpit" })).advice });

export const InstallButton = ({ agent }: { agent: Agent }): ReactElement | false =>
  agent.id === "cockpit" && !agent.installed && <Button run={install}>{t("Install")}</Button>;

export function NoAgent({ agents }: { agents: Agent[] }): ReactElement {
  return (
    <>
      <Empty
        icon={Bot}
        title={t("No agent is installed yet")}
        text={t("Install one of these. A Terminal task needs none.")}
      >
        <div className="row">
          <Button look="primary" onClick={() => refresh("agents")}>
            {t("Look again")}
          </Button>
          <Button onClick={() => go("new")}>{t("Start a Terminal task")}</Button>
        </div>
      </Empty>
      <ul className="list">
        {agents
          .filter(({ advice }) => advice)
          .map((agent) => (
            <Entry key={agent.id} title={agent.name} detail={<Advice text={agent.advice ?? ""} />}>
              <InstallButton agent={agent} />
            </Entry>
          ))}
      </ul>
    </>
  );
}
