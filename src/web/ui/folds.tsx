// Parts that open and close.

import { ChevronRight } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import type { ItemStatus } from "../../contract/items.ts";
import { t } from "../words/index.ts";
import { type State, StateIcon, toneOf } from "./status.tsx";

const states: Record<ItemStatus, State> = {
  running: "running",
  done: "completed",
  failed: "failed",
  denied: "denied",
  cancelled: "cancelled",
};

export const FoldSummary = ({ children }: { children: ReactNode }): ReactElement => (
  <summary>
    <ChevronRight aria-hidden />
    {children}
  </summary>
);

interface FoldProps {
  title: ReactNode;
  status?: ItemStatus | null;
  remark?: string;
  /** Until the user opens or closes it. */
  opensItself?: boolean;
  children: ReactNode;
}

export function Fold({ title, status, remark, opensItself = false, children }: FoldProps): ReactElement {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? opensItself;
  const word = remark ?? (status === "denied" ? t("Denied") : status === "cancelled" ? t("Cancelled") : undefined);
  return (
    <details
      className="tool"
      data-status={status ?? undefined}
      open={isOpen}
      onToggle={({ currentTarget: { open } }) => open !== isOpen && setChoice(open)}
    >
      <FoldSummary>
        <span className="clip grow">{title}</span>
        {word && <small className={status === "failed" ? toneOf("failed") : undefined}>{word}</small>}
        {status && <StateIcon state={states[status]} />}
      </FoldSummary>
      {isOpen && <div className="stack tight inside">{children}</div>}
    </details>
  );
}
