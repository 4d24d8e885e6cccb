// What stands beneath a turn: the files that it changed, and the ways back to it.
import type { ReactElement } from "react";
import type { TurnView } from "../../contract/operations/work.ts";
import type { Snapshot } from "../../contract/views.ts";
import { isInTurn } from "../connection/tasks.ts";
import { showChangesOf } from "../panel/panel-state.ts";
import { FileList } from "../ui/file-list.tsx";
import { Menu, offered } from "../ui/menu.tsx";
import { Advice } from "../ui/states.tsx";
import { t } from "../words/index.ts";

const LISTED_FILES = 6;

const dialogs = () => import("./turn-dialogs.tsx");

function rewoundLabel({ rewoundParts }: TurnView): string {
  if (rewoundParts.length === 2) return t("Rewound");
  return rewoundParts[0] === "files" ? t("Files rewound") : t("Conversation rewound");
}

export function TurnEnd({ task, turn }: { task: Snapshot; turn: TurnView }): ReactElement {
  const name = t("Turn {number}", { number: turn.turn });
  const actions = offered(
    turn.fileCount > 0 &&
      !task.studio && { label: t("Show its changes"), run: () => showChangesOf(task.id, turn.turn) },
    !isInTurn(task) &&
      task.status !== "completed" && {
        label: t("Rewind to here"),
        run: async () => (await dialogs()).rewindTo(task, turn),
      },
    { label: t("Fork from here"), run: async () => (await dialogs()).forkFrom(task, turn) },
  );
  return (
    <section className="turn-end" aria-label={name}>
      <div className="row">
        <small>{name}</small>
        {turn.rewound && <small className="tone-warning">{rewoundLabel(turn)}</small>}
        <hr className="grow" />
        <Menu label={t("Menu of turn {number}", { number: turn.turn })} groups={[actions]} />
      </div>
      {turn.fileCount > 0 && <FileList files={turn.files} count={turn.fileCount} most={LISTED_FILES} />}
      {turn.warning && (
        <small className="tone-warning">
          <Advice text={turn.warning} />
        </small>
      )}
    </section>
  );
}
