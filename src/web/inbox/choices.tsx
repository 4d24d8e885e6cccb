import { type ReactElement, useId } from "react";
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
