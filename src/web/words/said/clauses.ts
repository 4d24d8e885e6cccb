import type { clauses as sentences } from "../../../contract/sentences/clauses.ts";
import type { Rewording } from "./wording.ts";

export const clauses: Record<keyof typeof sentences, Rewording> = {
  commits_not_landed: "{branch} に {target} にないコミットがあります",
  work_rescued: "未コミットの作業は {ref} に保存されています",
  work_uncommitted: ["the worktree has uncommitted work", "ワークツリーに未コミットの作業があります"],
  task_start: "タスクの開始時点",
  end_of_turn: "ターン {turn} の終了時点",
  before_rewind: "巻き戻し {count} の直前の状態",
  untracked_and_large: "git 管理外で {limit} を超えるもの",
  own_repository: "別のリポジトリ",
  changed_submodule: "内部に変更のあるサブモジュール",
  unreadable_by_git: "git が読み込めないか保存できないもの",
  install_by_command: "`{command}` でインストールしてください",
  install_from_site: "{address} から {name} の CLI をインストールしてください",
  install_own_agent: ["Cockpit can install it for you", "Cockpit からインストールできます"],
  set_shell: "SHELL に存在するシェルを設定してください",
};
