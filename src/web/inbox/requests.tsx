// An agent's approvals and questions. Each answer names its request, so a late press cannot decide the next one.

import type { ReactElement } from "react";
import type { Question, Snapshot, TurnRequest } from "../../contract/views.ts";
import { literal } from "../../helpers/text.ts";
import { act } from "../connection/socket.ts";
import { discard, useKept } from "../drafts/kept.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { askFor } from "../ui/dialogs.tsx";
import { Form } from "../ui/form.tsx";
import { Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";
import { Choices, NOTHING_PICKED, type Picked } from "./ask-form.tsx";

interface Props {
  taskId: string;
  request: TurnRequest;
  /** Whether a plan is already on the screen, in the conversation. */
  isPlanShown?: boolean;
}

/** What the agents call a request to change files. */
const EDIT_TYPES = ["Edit", "Write", "fileChange", "edit"];

const revise = (taskId: string, request: string): void =>
  askFor({
    title: t("Revise"),
    fields: [{ name: "text", label: t("What should the agent do instead?"), kind: "lines", required: true }],
    draftOf: `revision/${taskId}/${request}`,
    verb: t("Send"),
    submit: ({ text = "" }) => act("task.revise", { taskId, request, text }),
  });

function Approval({ taskId, request: asked, isPlanShown }: Props): ReactElement {
  const { requestId: request, requestType, detail, isPlan } = asked;
  return (
    <div className="stack tight approval">
      {!isPlan && <Code text={literal(detail)} isPatch={EDIT_TYPES.includes(requestType)} />}
      {isPlan && isPlanShown && <p>{t("Carry this plan out?")}</p>}
      {isPlan && !isPlanShown && (
        <div className="excerpt" tabIndex={0}>
          <Prose text={detail} />
        </div>
      )}
      <div className="row wrap verdict">
        <Button look="primary" run={() => act("task.approve", { taskId, request })}>
          {t("Approve")}
        </Button>
        {!isPlan && (
          <Button
            title={t("Also allows similar actions, in this task only")}
            run={() => act("task.approve", { taskId, request, scope: "always" })}
          >
            {t("Always allow")}
          </Button>
        )}
        <Button run={() => revise(taskId, request)}>{t("Revise")}</Button>
        <Button run={() => act("task.deny", { taskId, request })}>{t("Deny")}</Button>
        <small className="grow clip right">{isPlan ? t("Plan") : requestType}</small>
      </div>
    </div>
  );
}

/** A question with a single choice takes a single answer, so a comment becomes part of it. */
function applyBudgets(
  { id, multiSelect }: Question,
  { choices, text }: Picked,
): { id: string; choices: string[]; text?: string } {
  const words = text.trim();
  if (!words) return { id, choices };
  return multiSelect ? { id, choices, text: words } : { id, choices: [], text: [...choices, words].join(": ") };
}

function Questions({ taskId, request: { requestId: request, questions = [] } }: Props): ReactElement {
  const owner = `question/${taskId}/${request}`;
  const [answers, setAnswers] = useKept<Record<number, Picked>>(owner, {});
  async function submit(): Promise<unknown> {
    const given = questions.map((question, index) => applyBudgets(question, answers[index] ?? NOTHING_PICKED));
    const answer = await act("task.answer", { taskId, request, questions: given });
    discard(owner);
    return answer;
  }
  return (
    <Form className="stack tight" submit={submit}>
      {questions.map(({ id, question, options, multiSelect, allowFreeText }, index) => (
        <div key={id} className="stack tight">
          <p className="plain">{question}</p>
          <Choices
            label={question}
            options={options}
            isMultiple={multiSelect}
            takesText={allowFreeText}
            picked={answers[index] ?? NOTHING_PICKED}
            onPick={(picked) => setAnswers({ ...answers, [index]: picked })}
          />
        </div>
      ))}
      <div className="row verdict">
        <Button type="submit" look="primary">
          {t("Answer")}
        </Button>
      </div>
    </Form>
  );
}

export function Requests({ task, isPlanShown }: { task: Snapshot; isPlanShown?: boolean }): ReactElement[] {
  return task.turnRequests.map((request) => {
    const Shown = request.kind === "approval" ? Approval : Questions;
    return <Shown key={request.requestId} taskId={task.id} request={request} isPlanShown={isPlanShown} />;
  });
}
