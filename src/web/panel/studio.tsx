// A studio's work, one version at a time: the model in 3D, or the book page by page.
import { ChevronLeft, ChevronRight, Palette } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { useRead } from "../connection/queries.ts";
import { Button } from "../ui/button.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { t } from "../words/index.ts";
import { textOf } from "./bytes.ts";
import Preview, { addressOf, MODEL_FILE } from "./preview.tsx";
import { whileWorking } from "./while-working.ts";

const VERSION = /^v\d+$/;
const PAGE_PICTURE = /^page-\d+\.(png|jpe?g|webp|svg)$/i;

const NotYet = (): ReactElement => (
  <Empty
    icon={Palette}
    title={t("Nothing to show yet")}
    text={t("Each version that the agent makes will show here.")}
  />
);

function Book({ taskId, version, names }: { taskId: string; version: string; names: string[] }): ReactElement {
  const [index, setIndex] = useState(0);
  const pictures = names.filter((name) => PAGE_PICTURE.test(name));
  const page = pictures[index];
  const words = page?.replace(/\.\w+$/, ".txt") ?? "";
  const picture = useRead("task.file", page ? { taskId, path: `${version}/${page}` } : null);
  const caption = useRead("task.file", names.includes(words) ? { taskId, path: `${version}/${words}` } : null).data;
  if (!page) return <NotYet />;
  const position = t("Page {page} of {count}", { page: index + 1, count: pictures.length });
  const turnTo = (next: number) => ({
    "aria-disabled": !pictures[next],
    onClick: () => pictures[next] && setIndex(next),
  });
  return (
    <figure className="book preview stack">
      <div className="row">
        <Button icon={ChevronLeft} label={t("Previous page")} {...turnTo(index - 1)} />
        <small className="grow" role="status">
          {position}
        </small>
        <Button icon={ChevronRight} label={t("Next page")} {...turnTo(index + 1)} />
      </div>
      <Loaded query={picture}>{(content) => <img src={addressOf(content)} alt={position} />}</Loaded>
      {caption && <figcaption className="plain">{textOf(caption.base64)}</figcaption>}
    </figure>
  );
}

function Version({ task, version }: { task: Snapshot; version: string }): ReactElement {
  return (
    <Loaded query={useRead("task.files", { taskId: task.id, path: version }, whileWorking(task))}>
      {({ entries }) => {
        const names = entries.map(({ name }) => name);
        if (task.studio === "picturebook") return <Book taskId={task.id} version={version} names={names} />;
        const model = names.find((name) => MODEL_FILE.test(name));
        return model ? <Preview taskId={task.id} path={`${version}/${model}`} /> : <NotYet />;
      }}
    </Loaded>
  );
}

export default function Studio({ task }: { task: Snapshot }): ReactElement {
  const [chosen, choose] = useState<string>();
  return (
    <Loaded query={useRead("task.files", { taskId: task.id }, whileWorking(task))}>
      {({ entries }) => {
        const versions = entries.filter(({ name, isFolder }) => isFolder && VERSION.test(name)).map(({ name }) => name);
        const version = chosen ?? versions.at(-1);
        if (!version) return <NotYet />;
        return (
          <>
            <div className="row wrap toolbar">
              {versions.map((name) => (
                <Button key={name} look="quiet" aria-pressed={name === version} onClick={() => choose(name)}>
                  {name}
                </Button>
              ))}
            </div>
            <Version key={version} task={task} version={version} />
          </>
        );
      }}
    </Loaded>
  );
}
