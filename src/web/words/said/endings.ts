import type { endings as sentences } from "../../../contract/sentences/endings.ts";
import type { Rewording } from "./wording.ts";

export const endings: Record<keyof typeof sentences, Rewording> = {
  exited: "終了コード {count} で終了しました",
  killed: "シグナル {signal} で強制終了されました",
  closed_input: "入力を閉じたため、終了されました",
  not_started: "起動できませんでした ({why})",
  lost_keeper: ["lost its process", "プロセスを失いました"],
  timed_out: "上限の {seconds} 秒で打ち切られました",
  verification_timed_out: ["{how}", "{how}"],
  changed_tracked_files: "git 管理下のファイルを変更しました ({files})",
  moved_branch: "ブランチを動かしました",
};
