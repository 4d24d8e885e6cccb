import type { ComponentProps, ReactElement } from "react";
import type { Ask } from "../../contract/operations/asks.ts";
import { act } from "../connection/socket.ts";
import { discard, useKept } from "../drafts/kept.ts";
import { Attached } from "../task/attachments.tsx";
import { Button } from "../ui/button.tsx";
import { Form } from "../ui/form.tsx";
import { Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";
import { Choices, NOTHING_PICKED } from "./choices.tsx";

const gateOptions = (): ComponentProps<typeof Choices>["options"] => [
  { label: "approve", title: t("Approve"), description: t("Go on") },
  { label: "reject", title: t("Reject"), description: t("Skip what follows") },
];

export function AskForm({ ask }: { ask: Ask }): ReactElement {
  const owner = `ask/${ask.id}`;
  const [picked, setPicked] = useKept(owner, NOTHING_PICKED);
  // Words alone would reject a gate, whatever they say.
  const isGate = ask.taskId === null;
  async function resolved(call: Promise<unknown>): Promise<unknown> {
    const answer = await call;
    discard(owner);
    return answer;
  }
  const submit = (): unknown =>
    resolved(act("ask.answer", { askId: ask.id, choices: picked.choices, input: picked.text.trim() || undefined }));
  return (
    <Form className="stack tight" submit={submit}>
      <Prose text={ask.summary} />
      {ask.taskId && <Attached taskId={ask.taskId} media={ask.media} />}
      <Choices
        label={t("Needs a decision")}
        options={isGate ? gateOptions() : ask.choices.map(({ value, description }) => ({ label: value, description }))}
        isMultiple={ask.multiple}
        takesText
        needsChoice={isGate}
        picked={picked}
        onPick={setPicked}
      />
      <div className="row wrap verdict">
        <Button type="submit" look="primary">
          {t("Answer")}
        </Button>
        <Button look="quiet" run={() => resolved(act("ask.close", { askId: ask.id }))}>
          {t("Close without answering")}
        </Button>
      </div>
    </Form>
  );
}
