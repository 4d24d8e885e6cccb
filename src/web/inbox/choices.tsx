import { type ReactElement, useId } from "react";
import { t } from "../words/index.ts";

export interface Picked {
  choices: string[];
  text: string;
}

export const NOTHING_PICKED: Picked = { choices: [], text: "" };

interface Props {
  label: string;
  options: { label: string; description: string | null }[];
  isMultiple: boolean;
  takesText: boolean;
  picked: Picked;
  onPick(picked: Picked): void;
}

/** If only one answer is allowed, typing clears the selected choice, and selecting a choice clears the text. */
export function Choices({ label, options, isMultiple, takesText, picked, onPick }: Props): ReactElement {
  const group = useId();
  const { choices, text } = picked;
  const toggled = (choice: string): string[] =>
    choices.includes(choice) ? choices.filter((other) => other !== choice) : [...choices, choice];
  const isBlank = choices.length === 0 && text.trim() === "";
  return (
    <fieldset className="choices" aria-label={label}>
      {options.map((option) => (
        <label key={option.label}>
          <input
            type={isMultiple ? "checkbox" : "radio"}
            name={group}
            required={isBlank && !takesText}
            checked={choices.includes(option.label)}
            onChange={() =>
              onPick(isMultiple ? { text, choices: toggled(option.label) } : { text: "", choices: [option.label] })
            }
          />
          <span>
            {option.label}
            {option.description && option.description !== option.label && <small>{option.description}</small>}
          </span>
        </label>
      ))}
      {takesText && (
        <input
          aria-label={t("Your own answer")}
          placeholder={t("Your own answer")}
          required={isBlank}
          value={text}
          onChange={({ target }) => onPick({ text: target.value, choices: isMultiple ? choices : [] })}
        />
      )}
    </fieldset>
  );
}
