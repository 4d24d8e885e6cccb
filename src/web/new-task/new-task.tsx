import { ChevronRight } from "lucide-react";
import { type ReactElement, useState } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { Snapshot } from "../../contract/views.ts";
import { UNTIL_EVENT, useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import { type Agent, remember, useTasks } from "../connection/tasks.ts";
import { go } from "../shell/route.ts";
import { newestFirst } from "../shell/tree.ts";
import { AttachButton, DraftFiles, takingFiles } from "../task/attachments.tsx";
import { changeDraft, sendDraft, useDraft } from "../task/drafts.ts";
import { Button } from "../ui/button.tsx";
import { Fields, type Values, valueIn } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Page } from "../ui/page.tsx";
import { Failure, Loaded, Loading } from "../ui/states.tsx";
import { tell } from "../ui/toasts.tsx";
import { t } from "../words/index.ts";
import { agentField, type Offer, planOf } from "./plan.ts";

const DRAFT = "new";
const RECENT_FOLDERS = 20;

/** The next task usually uses the same agent and folder, so those are remembered. Its permissions are not. */
const useLastChoices = create<Values>()(persist(() => ({}), { name: "new-task" }));

interface Origin {
  parentTaskId?: string;
  forkFrom?: string;
}

function recentFolders(): string[] {
  const folders = newestFirst([...useTasks.getState().byId.values()]).map(
    ({ worktree, directory }) => worktree?.repository ?? directory,
  );
  return [...new Set(folders)].slice(0, RECENT_FOLDERS);
}

export function useOffer(agents: Agent[], values: Values, isFork: boolean): Offer {
  const agent = agents.find(({ id }) => id === valueIn(agentField(agents, isFork), values));
  const asking = { staleTime: 60_000 };
  return {
    agents,
    isFork,
    recentFolders: useState(recentFolders)[0],
    models: useRead("agents.models", agent?.abilities.includes("model") ? { id: agent.id } : null, asking).data ?? [],
    accounts:
      useRead("accounts.list", agent?.abilities.includes("account") ? { agentType: agent.id } : null, asking).data ??
      [],
    projects: useRead("project.list", {}, UNTIL_EVENT).data ?? [],
    systemPrompts: useRead("system-prompt.list", {}).data ?? [],
    identities: useRead("browser.identity.list", {}).data ?? [],
  };
}

function TaskForm({ agents, initial, origin }: { agents: Agent[]; initial: Values; origin: Origin }): ReactElement {
  const [values, setValues] = useState(initial);
  const draft = useDraft(DRAFT);
  const { main, more, takesFiles, input } = planOf(useOffer(agents, values, Boolean(origin.forkFrom)), values);
  const isTerminal = input.agentType === "terminal";
  async function start(): Promise<unknown> {
    const here = location.hash;
    const task = await sendDraft(DRAFT, takesFiles, (text, media) => {
      const first = { [isTerminal ? "command" : "instruction"]: text.trim() ? text : undefined };
      return act("task.create", { ...input, ...origin, ...first, media });
    });
    if (!task) return undefined;
    const { agentType = "", place = "", directory = "", worktree = "" } = values;
    if (!origin.forkFrom && !origin.parentTaskId) useLastChoices.setState({ agentType, place, directory, worktree });
    if (task.smartRouting) tell(task.smartRouting.reason);
    remember([task]);
    if (location.hash === here) go(`task/${task.id}`);
    return task;
  }
  return (
    <Form className="stack new-task" submit={start}>
      <div className="composer">
        <textarea
          // biome-ignore lint/a11y/noAutofocus: the screen is opened in order to type here
          autoFocus
          rows={5}
          className={isTerminal ? "code" : undefined}
          required={!isTerminal}
          aria-label={isTerminal ? t("Command") : t("Instruction")}
          placeholder={isTerminal ? t("A command, or nothing for a shell") : t("What should the agent do?")}
          value={draft.text}
          onChange={({ target }) => changeDraft(DRAFT, { text: target.value })}
          {...(takesFiles && takingFiles(DRAFT))}
        />
        {takesFiles && (
          <div className="row">
            <AttachButton draftId={DRAFT} />
            <DraftFiles draftId={DRAFT} />
          </div>
        )}
      </div>
      <Fields fields={main} values={values} onChange={setValues} />
      <details className="more">
        <summary>
          <ChevronRight aria-hidden />
          {t("More options")}
        </summary>
        <Fields fields={more} values={values} onChange={setValues} />
      </details>
      <div className="row end">
        {input.smartRouting && (
          <small className="grow">{t("A model chooses the agent, model and effort. That takes some seconds.")}</small>
        )}
        <Button
          type="submit"
          look="primary"
          aria-keyshortcuts="Control+Enter Meta+Enter"
          aria-busy={draft.isOnItsWay || undefined}
        >
          {t("Start")}
        </Button>
      </div>
    </Form>
  );
}

const valuesFrom = ({ agentType, directory, worktree }: Snapshot): Values => ({
  agentType,
  directory: worktree?.repository ?? directory,
  worktree: worktree ? "yes" : "",
});

export function NewTask(origin: Origin): ReactElement {
  const sourceId = origin.forkFrom ?? origin.parentTaskId;
  const { data: source, error } = useRead("task.get", sourceId ? { taskId: sourceId, turns: 0, maxLines: 0 } : null);
  const agents = useRead("agents.list", { quick: true }, UNTIL_EVENT);
  const usual = useRead("settings.get", { key: "defaultAgent" });
  const name = source?.name ?? "";
  const title = origin.forkFrom
    ? t("Fork of {name}", { name })
    : sourceId
      ? t("New child of {name}", { name })
      : t("New task");
  const last = useLastChoices.getState();
  const initial = source
    ? valuesFrom(source)
    : { ...last, agentType: last.agentType || String(usual.data?.value ?? "") };
  if (error) return <Failure error={error} />;
  return (
    <Page title={title}>
      <Loaded query={agents}>
        {(all) =>
          usual.isPending || (sourceId && !source) ? (
            <Loading />
          ) : (
            <TaskForm agents={all} initial={initial} origin={origin} />
          )
        }
      </Loaded>
    </Page>
  );
}
