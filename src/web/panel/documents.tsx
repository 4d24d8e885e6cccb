// Previews of an HTML or Markdown file, with the local images and styles that it refers to.
import { type MouseEvent, type ReactElement, type ReactNode, useMemo } from "react";
import type { Components } from "react-markdown";
import { Link } from "../ui/markdown.tsx";
import { Loaded } from "../ui/states.tsx";
import { Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";
import { addressOf } from "./bytes.ts";
import { useMadeOfFiles } from "./following.ts";
import { decoded, pathOf } from "./own-files.ts";
import { wholePage } from "./whole-page.ts";

interface Props {
  taskId: string;
  path: string;
}

export function WebPage({ taskId, path, name }: Props & { name: string }): ReactElement {
  return (
    <Loaded query={useMadeOfFiles(taskId, `page ${path}`, (readFile) => wholePage(path, readFile))}>
      {({ html, missing }) => (
        <>
          {missing.length > 0 && (
            <small className="clip tone-warning">{t("Not loaded: {paths}", { paths: missing.join(", ") })}</small>
          )}
          <iframe title={name} sandbox="" srcDoc={html} />
        </>
      )}
    </Loaded>
  );
}

function OwnImage({ taskId, path, alt }: Props & { alt: string }): ReactElement {
  // A missing image is still polled, as the agent may be about to make it.
  const { data } = useMadeOfFiles(taskId, `image ${path}`, (readFile) => readFile(path).catch(() => null));
  if (data === null) return <span className="tone-warning">{t("Not loaded: {paths}", { paths: path })}</span>;
  return data ? <img src={addressOf(data)} alt={alt} /> : <span>{alt}</span>;
}

/** The name that GitHub gives a heading. */
const slugOf = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");

/** A link to a heading. It is a button, as a real `#part` link would change the app's route. */
function PartLink({ part, children }: { part: string; children: ReactNode }): ReactElement {
  function follow({ currentTarget }: MouseEvent): void {
    const targets = [...(currentTarget.closest(".prose")?.querySelectorAll("h1, h2, h3, h4, h5, h6, [id]") ?? [])];
    targets.find(({ id, textContent }) => id === part || slugOf(textContent) === slugOf(part))?.scrollIntoView();
  }
  return (
    <button type="button" className="part-link" onClick={follow}>
      {children}
    </button>
  );
}

export function MarkdownFile({ taskId, path, text }: Props & { text: string }): ReactElement {
  const components = useMemo(
    (): Components => ({
      a: ({ href, children }) =>
        href?.startsWith("#") ? (
          <PartLink part={decoded(href.slice(1))}>{children}</PartLink>
        ) : (
          <Link href={href}>{children}</Link>
        ),
      img({ src = "", alt = "" }) {
        const own = pathOf(src, path, "");
        return own ? <OwnImage taskId={taskId} path={own} alt={alt} /> : <Link href={src}>{alt || src}</Link>;
      },
    }),
    [taskId, path],
  );
  return <Prose text={text} components={components} />;
}
