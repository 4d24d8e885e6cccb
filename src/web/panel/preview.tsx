// Previews a file that an agent wrote. The file is never served from the app's origin, so it cannot act as the app.

import { Download, FileQuestion } from "lucide-react";
import { lazy, type MouseEvent, type ReactElement, type ReactNode, useMemo, useState } from "react";
import type { Components } from "react-markdown";
import { QuietButton } from "../ui/button.tsx";
import { Link } from "../ui/markdown.tsx";
import { Boundary, Empty, Loaded } from "../ui/page.tsx";
import { Plain, Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";
import { addressOf, bytesOf, type Content, textOf, useFile, useMadeOfFiles } from "./file-queries.ts";
import { decoded, pathOf, wholePage } from "./whole-page.ts";

interface Props {
  taskId: string;
  path: string;
}

function WebPage({ taskId, path, name }: Props & { name: string }): ReactElement {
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

function MarkdownFile({ taskId, path, text }: Props & { text: string }): ReactElement {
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

const ModelView = lazy(() => import("./model-view.tsx"));

export const MODEL_FILE = /\.(stl|glb)$/i;

function download(name: string, { base64 }: Content): void {
  const href = URL.createObjectURL(new Blob([bytesOf(base64)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function Shown({ taskId, path, content }: Props & { content: Content }): ReactElement {
  const name = path.split("/").at(-1) ?? path;
  const [showsSource, setSource] = useState(false);
  const { mimeType, base64 } = content;
  const text = useMemo(() => textOf(base64), [base64]);
  const isText = !text.includes("\0") && mimeType !== "application/pdf";
  function rendered(): ReactElement | null {
    if (MODEL_FILE.test(name)) return <ModelView name={name} base64={base64} />;
    if (mimeType.startsWith("image/")) return <img src={addressOf(content)} alt={name} />;
    if (mimeType === "text/html") return <WebPage taskId={taskId} path={path} name={name} />;
    if (mimeType === "text/markdown") return <MarkdownFile taskId={taskId} path={path} text={text} />;
    // biome-ignore lint/a11y/useMediaCaption: an agent's file comes with none
    return /^(audio|video)\//.test(mimeType) && !isText ? <video src={addressOf(content)} controls /> : null;
  }
  const view = rendered();
  const source = (
    <div className="code">
      <Plain text={text} />
    </div>
  );
  return (
    <div className="preview stack">
      <div className="row end">
        {mimeType === "text/html" && (
          <small className="grow">{t("Scripts, links to other pages and remote files are off here.")}</small>
        )}
        {view && isText && (
          <QuietButton aria-pressed={showsSource} onClick={() => setSource(!showsSource)}>
            {t("Source")}
          </QuietButton>
        )}
        <QuietButton icon={Download} label={t("Download")} onClick={() => download(name, content)} />
      </div>
      <Boundary>
        {view && !showsSource ? (
          view
        ) : isText ? (
          source
        ) : (
          <Empty icon={FileQuestion} title={t("No preview")} text={t("Download the file to open it.")} />
        )}
      </Boundary>
    </div>
  );
}

export default function Preview({ taskId, path }: Props): ReactElement {
  return (
    <Loaded query={useFile(taskId, path)}>
      {(content) => <Shown taskId={taskId} path={path} content={content} />}
    </Loaded>
  );
}
