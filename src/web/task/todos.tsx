import { ChevronRight } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { Todo } from "../../contract/items.ts";
import { type State, StateIcon } from "../ui/status.tsx";
import { t } from "../words/index.ts";

const states: Record<Todo["status"], State> = { pending: "pending", in_progress: "underWay", completed: "completed" };

const isDone = ({ status }: Todo): boolean => status === "completed";

export const progressOf = (steps: Todo[]): string =>
  t("To do: {done} of {count} done", { done: steps.filter(isDone).length, count: steps.length });

export const Steps = ({ steps }: { steps: Todo[] }): ReactElement => (
  <ol className="steps">
    {steps.map(({ id, text, status }) => (
      <li key={id} className={status === "completed" ? "row faint" : "row"}>
        <StateIcon state={states[status]} />
        {text}
      </li>
    ))}
  </ol>
);

/** It stays in view until every step is done. */
export function PinnedTodos({ steps }: { steps: Todo[] }): ReactNode {
  const next = steps.find(({ status }) => status === "in_progress") ?? steps.find((step) => !isDone(step));
  if (!next) return null;
  return (
    <details className="todos" aria-label={t("To-do list")}>
      <summary>
        <ChevronRight aria-hidden />
        <small>{progressOf(steps)}</small>
        <span className="clip grow">{next.text}</span>
      </summary>
      <Steps steps={steps} />
    </details>
  );
}
