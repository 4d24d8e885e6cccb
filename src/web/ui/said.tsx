// Shows what the daemon says, in the app's own words.
import { type ReactElement, type ReactNode, useEffect } from "react";
import { create } from "zustand";
import { messageOf } from "../../helpers/errors.ts";
import { Refusal } from "../words/failures.ts";
import { t } from "../words/index.ts";
import type { Worded } from "../words/said/index.ts";
import "../styles/said.css";

type Words = typeof import("../words/said/index.ts");

const useLoaded = create<{ words?: Words; hasFailed?: boolean }>(() => ({}));

/** Gives `original` if the words cannot be fetched, and nothing while they are on their way. */
function useWorded(word: ((words: Words) => Worded) | null, original: string): Worded {
  const { words, hasFailed } = useLoaded();
  const isWanted = word !== null && !words;
  useEffect(() => {
    if (!isWanted) return;
    import("../words/said/index.ts").then(
      (loaded) => useLoaded.setState({ words: loaded }),
      () => useLoaded.setState({ hasFailed: true }),
    );
  }, [isWanted]);
  if (word && words) return word(words);
  return { text: word && !hasFailed ? "" : original };
}

/** Text between backticks is shown as code. */
export const WithCode = ({ text }: { text: string }): ReactNode =>
  // biome-ignore lint/suspicious/noArrayIndexKey: the parts of one text never move
  text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));

export const useFailureWords = (error: unknown): Worded =>
  useWorded(error instanceof Refusal ? (words) => words.wordRefusal(error) : null, messageOf(error));

/** Any error, with no frame of its own: for a form's field, a toast or `Failure`. */
export function FailureText({ error }: { error: unknown }): ReactElement {
  const { text, detail } = useFailureWords(error);
  return (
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
}
