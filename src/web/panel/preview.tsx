// Previews a file that an agent wrote. The file is never served from the app's origin, so it cannot act as the app.
import { Download, FileQuestion } from "lucide-react";
import { lazy, type ReactElement, useMemo, useState } from "react";
import type { Output } from "../../contract/operations/index.ts";
import { useRead } from "../connection/queries.ts";
import { Button } from "../ui/button.tsx";
import { Boundary, Empty, Loaded } from "../ui/states.tsx";
import { Plain, Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";
import { bytesOf, textOf } from "./bytes.ts";

const ModelView = lazy(() => import("./model-view.tsx"));

type Content = Output<"task.file">;

export const MODEL_FILE = /\.(stl|glb)$/i;
const FRAME_POLICY = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">`;

/** A data URL has no origin, whereas a blob URL would share the app's. */
export const addressOf = ({ mimeType, base64 }: Content): string => `data:${mimeType};base64,${base64}`;

function download(name: string, { base64 }: Content): void {
  const href = URL.createObjectURL(new Blob([bytesOf(base64)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function Shown({ name, content }: { name: string; content: Content }): ReactElement {
  const [showsSource, setSource] = useState(false);
  const { mimeType, base64 } = content;
  const text = useMemo(() => textOf(base64), [base64]);
  const isText = !text.includes("\0") && mimeType !== "application/pdf";
  function rendered(): ReactElement | null {
    if (MODEL_FILE.test(name)) return <ModelView name={name} base64={base64} />;
    if (mimeType.startsWith("image/")) return <img src={addressOf(content)} alt={name} />;
    if (mimeType === "text/html")
      return <iframe title={name} sandbox="" srcDoc={`<!doctype html>${FRAME_POLICY}${text}`} />;
    if (mimeType === "text/markdown") return <Prose text={text} />;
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
        {mimeType === "text/html" && <small className="grow">{t("Scripts and outside files do not load here.")}</small>}
        {view && isText && (
          <Button look="quiet" aria-pressed={showsSource} onClick={() => setSource(!showsSource)}>
            {t("Source")}
          </Button>
        )}
        <Button look="quiet" icon={Download} label={t("Download")} onClick={() => download(name, content)} />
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

export default function Preview({ taskId, path }: { taskId: string; path: string }): ReactElement {
  return (
    <Loaded query={useRead("task.file", { taskId, path })}>
      {(content) => <Shown name={path.split("/").at(-1) ?? path} content={content} />}
    </Loaded>
  );
}
