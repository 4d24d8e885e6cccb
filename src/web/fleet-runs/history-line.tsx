// One event of a run's history, in words.
import type { ReactElement } from "react";
import { Advice } from "../ui/states.tsx";
import { isState, labelOf, type State } from "../ui/status.tsx";
import { t } from "../words/index.ts";

/** By the last word of a `waiting` event, which is a task's stop reason or an Ask's status. */
const waits: Record<string, State> = {
  approval: "approval",
  question: "question",
  usage_limit: "limit",
  terminal_prompt: "prompt",
  pending: "ask",
};

function wordsFor(event: string, message: string): [label: string, more: string] {
  if (event === "iteration") return [t("Round {count}", { count: message }), ""];
  if (event === "budget") return ["", message];
  if (event !== "waiting") return [isState(event) ? labelOf(event) : event, message];
  const state = waits[message.split(" ").at(-1) ?? ""];
  return [state ? labelOf(state) : t("Waits for a message"), ""];
}

export function HistoryLine({ event, message }: { event: string; message: string }): ReactElement {
  const [label, more] = wordsFor(event, message);
  return (
    <>
      {label}{" "}
      <span className="faint">
        <Advice text={more} />
      </span>
    </>
  );
}
