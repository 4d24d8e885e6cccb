import type { ReactElement } from "react";
import { formatCost } from "../../contract/outcomes.ts";
import type { QuotaWindow, Snapshot, Usage as Spent } from "../../contract/views.ts";
import { describeBudget } from "../bounds/budget.ts";
import { useRead } from "../connection/socket.ts";
import { useAgentOf, useTask } from "../connection/tasks.ts";
import { Facts, Section } from "../ui/page.tsx";
import { formatNumber, formatTime, t } from "../words/index.ts";

export const Quotas = ({ windows }: { windows: QuotaWindow[] }): ReactElement[] =>
  windows.map(({ name, usedPercent, resetsAt }) => (
    <div key={name} className="quota">
      {usedPercent !== null && <meter aria-label={name} max={100} low={70} high={90} optimum={0} value={usedPercent} />}
      <small>
        {[
          name,
          usedPercent !== null && `${Math.round(usedPercent)}%`,
          resetsAt && t("resets {time}", { time: formatTime(resetsAt) }),
        ]
          .filter(Boolean)
          .join(" · ")}
      </small>
    </div>
  ));

export function Usage({ task, usage }: { task: Snapshot; usage: Spent | null | undefined }): ReactElement {
  const hasAccounts = useAgentOf(task)?.abilities.includes("account");
  const accounts = useRead("accounts.list", hasAccounts ? { agentType: task.agentType } : null, {
    staleTime: 60_000,
  }).data;
  const quotas = accounts?.find(({ name }) => name === task.account)?.usage;
  const parent = useTask(task.parentMasterId);
  return (
    <div className="stack padded">
      <Section title={t("Tokens")}>
        {usage ? (
          <Facts
            facts={[
              [t("Input"), formatNumber(usage.inputTokens)],
              [t("Cached input"), formatNumber(usage.cachedInputTokens)],
              [t("Output"), formatNumber(usage.outputTokens)],
              [t("Cost"), usage.costUsd === null ? null : formatCost(usage.costUsd)],
            ]}
          />
        ) : (
          <p className="faint">{t("The agent has reported none.")}</p>
        )}
        <Quotas windows={quotas ?? []} />
      </Section>
      <Section title={t("This task")}>
        <Facts
          facts={[
            ["ID", <code key="id">{task.id}</code>],
            [
              t("Parent"),
              task.parentMasterId && <a href={`#task/${task.parentMasterId}`}>{parent?.name ?? task.parentMasterId}</a>,
            ],
            [t("Fleet"), task.fleetRunId && <a href={`#fleet/${task.fleetRunId}`}>{task.fleetRunId}</a>],
            [t("Model"), task.model],
            [t("Effort"), task.effort],
            [t("Account"), task.account],
            [t("Budget"), task.budget && describeBudget(task.budget)],
            [t("Allowed hosts"), task.sandbox?.allowedHosts.join(", ") || null],
            [t("Folder"), <code key="folder">{task.directory}</code>],
            [t("Branch"), task.worktree && <code>{task.worktree.branch}</code>],
            [t("Exit code"), task.exitCode],
            [t("Created"), formatTime(task.createdAt)],
          ]}
        />
      </Section>
    </div>
  );
}
