// An agent's approvals and questions. Each answer names its request, so a late press cannot decide the next one.

import { type ReactElement, useState } from "react";
import type { Snapshot, TurnRequest } from "../../contract/views.ts";
import { literal } from "../../helpers/text.ts";
import { act } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { askFor } from "../ui/dialogs.tsx";
import { Form } from "../ui/form.tsx";
import { Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";
import { Choices, NOTHING_PICKED, type Picked } from "./choices.tsx";
import { useIsSettling } from "./settling.ts";

interface Props {
  taskId: string;
  request: TurnRequest;
  isSettling: boolean;
  /** Whether a plan is already on the screen, in the conversation. */
  isPlanShown?: boolean;
}

/** What the agents call a request to change files. */
const EDIT_TYPES = ["Edit", "Write", "fileChange", "edit"];

const revise = (taskId: string, request: string): void =>
  askFor({
    title: t("Revise"),
    fields: [{ name: "text", label: t("What should the agent do instead?"), kind: "lines", required: true }],
    verb: t("Send"),
    submit: ({ text = "" }) => act("task.revise", { taskId, request, text }),
  });

function Approval({ taskId, request: asked, isSettling, isPlanShown }: Props): ReactElement {
  const { requestId: request, requestType, detail, isPlan } = asked;
  return (
    <div className="stack tight">
      {!isPlan && <Code text={literal(detail)} isPatch={EDIT_TYPES.includes(requestType)} />}
      {isPlan && isPlanShown && <p>{t("Carry this plan out?")}</p>}
      {isPlan && !isPlanShown && (
        <div className="excerpt" tabIndex={0}>
          <Prose text={detail} />
        </div>
      )}
      <div className="row wrap">
        <Button look="primary" aria-disabled={isSettling} run={() => act("task.approve", { taskId, request })}>
          {t("Approve")}
        </Button>
        {!isPlan && (
          <Button
            title={t("Also allows similar actions, in this task only")}
            aria-disabled={isSettling}
            run={() => act("task.approve", { taskId, request, scope: "always" })}
          >
            {t("Always allow")}
          </Button>
        )}
        <Button aria-disabled={isSettling} run={() => revise(taskId, request)}>
          {t("Revise")}
        </Button>
        <Button aria-disabled={isSettling} run={() => act("task.deny", { taskId, request })}>
          {t("Deny")}
        </Button>
        <small className="grow clip right">{isPlan ? t("Plan") : requestType}</small>
      </div>
    </div>
  );
}

function Questions({ taskId, request: { requestId: request, questions = [] } }: Props): ReactElement {
  const [answers, setAnswers] = useState<Record<number, Picked>>({});
  const answerTo = (index: number): { choices: string[]; text?: string } => {
    const { choices, text } = answers[index] ?? NOTHING_PICKED;
    return { choices, text: text.trim() || undefined };
  };
  const submit = (): unknown =>
    act("task.answer", {
      taskId,
      request,
      questions: questions.map(({ id }, index) => ({ id, ...answerTo(index) })),
    });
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
      <div className="row">
        <Button type="submit" look="primary">
          {t("Answer")}
        </Button>
      </div>
    </Form>
  );
}

export const requestIdsOf = ({ turnRequests }: Snapshot): string =>
  turnRequests.map(({ requestId }) => requestId).join();

export function Requests({ task, isPlanShown }: { task: Snapshot; isPlanShown?: boolean }): ReactElement[] {
  const isSettling = useIsSettling(requestIdsOf(task));
  return task.turnRequests.map((request) => {
    const Shown = request.kind === "approval" ? Approval : Questions;
    return (
      <Shown
        key={request.requestId}
        taskId={task.id}
        request={request}
        isSettling={isSettling}
        isPlanShown={isPlanShown}
      />
    );
  });
}
