import { type ComponentProps, type ReactElement, useId } from "react";
import type { Ask } from "../../contract/operations/asks.ts";
import { act } from "../connection/socket.ts";
import { discard, useKept } from "../drafts/kept.ts";
import { Attached } from "../task/attachments.tsx";
import { Button } from "../ui/button.tsx";
import { Form } from "../ui/form.tsx";
import { Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";

export interface Picked {
  choices: string[];
  text: string;
}

export const NOTHING_PICKED: Picked = { choices: [], text: "" };

interface Props {
  label: string;
  options: { label: string; title?: string; description: string | null }[];
  isMultiple: boolean;
  takesText: boolean;
  /** Text is then only a comment on a choice. */
  needsChoice?: boolean;
  picked: Picked;
  onPick(picked: Picked): void;
}

/** A choice and text go together. Pressing the chosen option again takes it back, to answer in words alone. */
export function Choices({
  label,
  options,
  isMultiple,
  takesText,
  needsChoice = !takesText,
  picked,
  onPick,
}: Props): ReactElement {
  const group = useId();
  const { choices, text } = picked;
  const add = (choice: string): void => onPick({ text, choices: isMultiple ? [...choices, choice] : [choice] });
  const remove = (choice: string): void => onPick({ text, choices: choices.filter((other) => other !== choice) });
  const hasChoice = choices.length > 0;
  const prompt = needsChoice || hasChoice ? t("A comment, if you like") : t("Your own answer");
  return (
    <fieldset className="choices" aria-label={label}>
      {options.map((option) => (
        <label key={option.label}>
          <input
            type={isMultiple ? "checkbox" : "radio"}
            name={group}
            required={needsChoice && !hasChoice}
            checked={choices.includes(option.label)}
            onChange={({ target }) => (target.checked ? add : remove)(option.label)}
            onClick={() => !isMultiple && !needsChoice && choices.includes(option.label) && remove(option.label)}
          />
          <span>
            {option.title ?? option.label}
            {option.description && option.description !== option.label && <small>{option.description}</small>}
          </span>
        </label>
      ))}
      {takesText && (
        <input
          aria-label={needsChoice ? prompt : t("Your own answer")}
          placeholder={prompt}
          required={!needsChoice && !hasChoice}
          value={text}
          onChange={({ target }) => onPick({ text: target.value, choices })}
        />
      )}
    </fieldset>
  );
}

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
