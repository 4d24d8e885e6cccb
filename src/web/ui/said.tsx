// Shows what the daemon says, in the app's own words.
import { type ReactElement, type ReactNode, useEffect, useMemo } from "react";
import { create } from "zustand";
import { messageOf } from "../../helpers/errors.ts";
import { useTasks } from "../connection/tasks.ts";
import { Refusal } from "../words/failures.ts";
import { t } from "../words/index.ts";
import type { Worded } from "../words/said/index.ts";
import "../styles/said.css";

const useLoaded = create<{ words?: typeof import("../words/said/index.ts"); hasFailed?: boolean }>(() => ({}));

const loadWords = (): Promise<void> =>
  import("../words/said/index.ts").then(
    (words) => useLoaded.setState({ words }),
    () => useLoaded.setState({ hasFailed: true }),
  );

/**
 * Translates a string or a `Refusal`, which come from the daemon. Any other error is the app's own, and stays as it is.
 * The text is empty while the translations load, and is the daemon's own if they cannot be fetched.
 */
export function useWorded(said: unknown): Worded {
  const { words, hasFailed } = useLoaded();
  const isDaemons = said instanceof Refusal || (typeof said === "string" && said !== "");
  useEffect(() => void (isDaemons && !words && loadWords()), [isDaemons, words]);
  return useMemo(() => {
    if (!isDaemons || !words) return { text: isDaemons && !hasFailed ? "" : messageOf(said) };
    const tasks = useTasks.getState().byId;
    return typeof said === "string" ? words.wordText(said, tasks) : words.wordRefusal(said, tasks);
  }, [said, isDaemons, words, hasFailed]);
}

/** Text between backticks is shown as code. */
export const WithCode = ({ text }: { text: string }): ReactNode =>
  // biome-ignore lint/suspicious/noArrayIndexKey: the parts of one text never move
  text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));

export const WordedText = ({ text, detail }: Worded): ReactElement => (
  <div className="worded">
    <p>
      <WithCode text={text} />
    </p>
    {detail && (
      <details>
        <summary>{t("Details")}</summary>
        <pre>{detail}</pre>
      </details>
    )}
  </div>
);

/** Any error, with no frame of its own. */
export const FailureText = ({ error }: { error: unknown }): ReactElement => <WordedText {...useWorded(error)} />;
