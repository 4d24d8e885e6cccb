import { Plus, RefreshCw } from "lucide-react";
import type { ReactElement } from "react";
import type { Output } from "../../contract/operations/index.ts";
import { quoteForShell } from "../../helpers/text.ts";
import { refresh, UNTIL_EVENT, useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import type { Agent } from "../connection/tasks.ts";
import { InstallButton, isUsable } from "../inbox/no-agent.tsx";
import { Quotas } from "../panel/usage.tsx";
import { go } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { askFor, deleting } from "../ui/dialogs.tsx";
import { Menu } from "../ui/menu.tsx";
import { Entry, Page, Section } from "../ui/page.tsx";
import { Advice, Loaded } from "../ui/states.tsx";
import { formatTime, t } from "../words/index.ts";

type Account = Output<"accounts.create">;

const askForName = (title: string, now: string, save: (name: string) => unknown): void =>
  askFor({
    title,
    verb: t("Save"),
    fields: [{ name: "name", label: t("Name"), required: true, hint: t("Letters, digits, _ and -.") }],
    initial: { name: now },
    submit: ({ name = "" }) => save(name),
  });

/** The agent's own command signs in, in a terminal, so no password passes through the app's forms. */
async function signIn({ agentType, name }: Account): Promise<void> {
  const command = `cockpit accounts login ${quoteForShell(name)} --agent-type ${quoteForShell(agentType)}`;
  go(`task/${(await act("task.create", { command, name: t("Sign in") })).id}`);
}

function AccountEntry({ account }: { account: Account }): ReactElement {
  const { agentType, name, signedIn, usage, limitedUntil } = account;
  const one = { agentType, account: name };
  const state = signedIn === null ? t("Sign-in unknown") : signedIn ? t("Signed in") : t("Not signed in");
  const rename = {
    label: t("Rename"),
    run: () => askForName(t("Rename"), name, (next) => act("accounts.rename", { ...one, name: next })),
  };
  const remove = deleting(name, t("This deletes its sign-in and its sessions for good."), () =>
    act("accounts.remove", { ...one, confirm: true }),
  );
  const detail = (
    <>
      {limitedUntil ? t("This account's quota is spent until {time}.", { time: formatTime(limitedUntil) }) : state}
      <Quotas windows={usage ?? []} />
    </>
  );
  return (
    <Entry title={name} detail={detail}>
      <Button look={signedIn === false ? "primary" : undefined} run={() => signIn(account)}>
        {signedIn ? t("Sign in again") : t("Sign in")}
      </Button>
      {name !== "default" && <Menu label={t("Menu of {name}", { name })} groups={[[rename], [remove]]} />}
    </Entry>
  );
}

function AgentAccounts({ agent }: { agent: Agent }): ReactElement {
  const add = (
    <Button
      look="quiet"
      icon={Plus}
      onClick={() => askForName(t("New account"), "", (name) => act("accounts.create", { agentType: agent.id, name }))}
    >
      {t("New account")}
    </Button>
  );
  return (
    <Section title={agent.name} actions={add}>
      <Loaded query={useRead("accounts.list", { agentType: agent.id })}>
        {(accounts) => (
          <ul className="list">
            {accounts.map((account) => (
              <AccountEntry key={account.name} account={account} />
            ))}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}

const hasAccounts = (agent: Agent): boolean => isUsable(agent) && agent.abilities.includes("account");

export default function Accounts(): ReactElement {
  const lookAgain = (
    <Button
      look="quiet"
      icon={RefreshCw}
      label={t("Refresh")}
      onClick={() => (["agents", "accounts"] as const).map((group) => refresh(group))}
    />
  );
  return (
    <Page title={t("Accounts")} actions={lookAgain}>
      <Loaded query={useRead("agents.list", { quick: true }, UNTIL_EVENT)}>
        {(agents) => (
          <>
            {agents.filter(hasAccounts).map((agent) => (
              <AgentAccounts key={agent.id} agent={agent} />
            ))}
            <Section title={t("Other agents")}>
              <ul className="list">
                {agents
                  .filter((agent) => !hasAccounts(agent))
                  .map((agent) => (
                    <Entry key={agent.id} title={agent.name} detail={<Advice text={agent.advice ?? t("Installed")} />}>
                      <InstallButton agent={agent} />
                    </Entry>
                  ))}
              </ul>
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
