// An agent's approvals and questions. Each answer names its request, so a late press cannot decide the next one.
import { type ReactElement, useState } from "react";
import type { Snapshot, TurnRequest } from "../../contract/views.ts";
import { literal } from "../../helpers/text.ts";
import { act } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { Code, isEdit } from "../ui/code.tsx";
import { Form } from "../ui/form.tsx";
import { t } from "../words/index.ts";
import { Choices, NOTHING_PICKED, type Picked } from "./choices.tsx";
import { useIsSettling } from "./settling.ts";

interface Props {
  taskId: string;
  request: TurnRequest;
  isSettling: boolean;
}

function Approval({ taskId, request: { requestId: request, requestType, detail }, isSettling }: Props): ReactElement {
  return (
    <div className="stack tight">
      <Code text={literal(detail)} isPatch={isEdit(detail)} />
      <div className="row wrap">
        <Button look="primary" aria-disabled={isSettling} run={() => act("task.approve", { taskId, request })}>
          {t("Approve")}
        </Button>
        <Button
          title={t("Also allows similar actions, in this task only")}
          aria-disabled={isSettling}
          run={() => act("task.approve", { taskId, request, scope: "always" })}
        >
          {t("Always allow")}
        </Button>
        <Button aria-disabled={isSettling} run={() => act("task.deny", { taskId, request })}>
          {t("Deny")}
        </Button>
        <small className="grow clip right">{requestType}</small>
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

export function Requests({ task }: { task: Snapshot }): ReactElement[] {
  const isSettling = useIsSettling(requestIdsOf(task));
  return task.turnRequests.map((request) => {
    const Shown = request.kind === "approval" ? Approval : Questions;
    return <Shown key={request.requestId} taskId={task.id} request={request} isSettling={isSettling} />;
  });
}
