import { type ReactNode, useEffect, useState } from "react";
import { limits } from "../../contract/limits.ts";
import { useRead } from "../connection/queries.ts";
import { t } from "../words/index.ts";

const TYPING_MS = 200;

/** The messages and commands that hold the words, each a link to its place. */
export function MessageHits({ search, isAlone }: { search: string; isAlone: boolean }): ReactNode {
  const [words, setWords] = useState("");
  useEffect(() => {
    const timer = setTimeout(setWords, TYPING_MS, search.slice(0, limits.searchCharacters));
    return () => clearTimeout(timer);
  }, [search]);
  const found = useRead("search", words ? { words } : null).data;
  if (!found) return null;
  const hits = found.hits.flatMap(({ itemId, ...hit }) =>
    itemId ? { ...hit, link: `#task/${hit.taskId}/${encodeURIComponent(itemId)}` } : [],
  );
  if (hits.length === 0 && !found.indexing) return isAlone && <p className="loading">{t("Nothing matches.")}</p>;
  return (
    <section className="hits" aria-label={t("In conversations")}>
      <small>{t("In conversations")}</small>
      {hits.map(({ link, taskName, excerpt }) => (
        <a key={link} href={link}>
          <span className="clip">{taskName}</span>
          <small>{excerpt}</small>
        </a>
      ))}
      {found.indexing && <small>{t("Older conversations are still being indexed.")}</small>}
    </section>
  );
}
