// Completes an agent's commands after "/" at the start of a message, and files after "@".

import { type ComponentProps, type KeyboardEvent, type ReactNode, useId, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { fold } from "../../helpers/text.ts";
import { useRead } from "../connection/socket.ts";
import { isComposing } from "../ui/form.tsx";
import { joinFacts, t } from "../words/index.ts";
import { changeDraft } from "./drafts.tsx";

const MOST_COMMANDS = 8;

interface Suggestion {
  text: string;
  hint?: string;
}

function useSuggestions(taskId: string, typed: string | undefined): Suggestion[] {
  const part = typed?.slice(1) ?? "";
  const commands = useRead("task.commands", typed?.startsWith("/") ? { taskId } : null).data?.commands ?? [];
  const paths = useRead("task.find-files", typed?.startsWith("@") ? { taskId, part } : null).data?.paths ?? [];
  if (typed?.startsWith("@")) return paths.map((path) => ({ text: /\s/.test(path) ? `@"${path}"` : `@${path}` }));
  return (typed ? commands : [])
    .map((command) => ({ ...command, place: fold(command.name).indexOf(fold(part)) }))
    .filter(({ place }) => place >= 0)
    .sort((one, other) => one.place - other.place)
    .slice(0, MOST_COMMANDS)
    .map(({ invocation, argumentHint, description }) => ({
      text: invocation,
      hint: joinFacts(argumentHint, description),
    }));
}

interface Completion {
  list: ReactNode;
  /** For the text box. */
  props: ComponentProps<"textarea">;
  /** Returns whether the key was the list's. */
  takesKey(event: KeyboardEvent): boolean;
}

export function useCompletion(taskId: string, text: string, isOffered: boolean): Completion {
  const listId = useId();
  const box = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number | null>(null);
  const [closedAt, setClosedAt] = useState<string>();
  const [choice, setChoice] = useState({ text, index: 0 });
  const before = text.slice(0, caret ?? 0);
  const typed = isOffered && closedAt !== text ? /^\/\S*$|(?<!\S)@\S*$/.exec(before)?.[0] : undefined;
  const suggestions = useSuggestions(taskId, typed);
  const index = choice.text === text ? choice.index : 0;

  function accept(suggestion: Suggestion): void {
    const start = `${before.slice(0, -(typed?.length ?? 0))}${suggestion.text}${suggestion.text.endsWith("/") ? "" : " "}`;
    flushSync(() => changeDraft(taskId, { text: start + text.slice(before.length) }));
    box.current?.setSelectionRange(start.length, start.length);
    setCaret(start.length);
  }

  function takesKey(event: KeyboardEvent): boolean {
    const chosen = suggestions[index];
    if (!chosen || isComposing(event) || event.shiftKey || event.ctrlKey || event.metaKey) return false;
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
    if (step !== undefined) setChoice({ text, index: (index + step) % suggestions.length });
    else if (event.key === "Escape") setClosedAt(text);
    else if (event.key === "Tab" || (event.key === "Enter" && chosen.text !== typed)) accept(chosen);
    else return false;
    event.preventDefault();
    return true;
  }

  const list = suggestions.length > 0 && (
    <div id={listId} className="suggestions" role="listbox" aria-label={t("Suggestions")}>
      {suggestions.map((suggestion, place) => (
        <div
          key={suggestion.text}
          id={`${listId}-${place}`}
          className="row"
          role="option"
          tabIndex={-1}
          aria-selected={place === index}
          onMouseDown={(event) => {
            // The text box keeps the focus.
            event.preventDefault();
            accept(suggestion);
          }}
        >
          <code>{suggestion.text}</code>
          <small className="clip grow">{suggestion.hint}</small>
        </div>
      ))}
    </div>
  );
  const props: Completion["props"] = {
    ref: box,
    onSelect: ({ currentTarget }) => setCaret(currentTarget.selectionStart),
    onInput: ({ currentTarget }) => setCaret(currentTarget.selectionStart),
    onBlur: () => setCaret(null),
    ...(list && { "aria-controls": listId, "aria-activedescendant": `${listId}-${index}` }),
  };
  return { list, props, takesKey };
}
