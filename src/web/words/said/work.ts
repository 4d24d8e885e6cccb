import type { work as sentences } from "../../../contract/sentences/work.ts";
import type { Rewording } from "./wording.ts";

export const work: Record<keyof typeof sentences, Rewording> = {
  worktree_being_landed: "{worktree} は、取り込みが終わるまで残ります。",
  commit_needs_review: [
    "The task has no first checkpoint, so its changes cannot be told from yours. Read the changes before you commit.",
    "最初のチェックポイントがないため、タスクの変更とあなたの変更を区別できません。変更を確認してからコミットしてください。",
  ],
  folder_missing: "フォルダ {folder} は存在しません。",
  create_folder: ["Create it, or choose another.", "作成するか、別のフォルダを選んでください。"],
  restore_folder: "元に戻してから、やり直してください。",
  restore_or_complete: "元に戻すか、タスクを完了にしてください。",
  resume_first: ["Resume the task first.", "先にタスクを再開してください。"],
  file_missing: ["There is no {path} in the task's folders.", "タスクのフォルダに {path} はありません。"],
  not_a_file: "{path} は通常のファイルではありません。別のものを選んでください。",
  media_unreadable: [
    "{file} could not be read. Attach it again.",
    "{file} を読み込めませんでした。もう一度添付してください。",
  ],
  media_too_large: [
    "{file} is over the limit of {limit}. Put it in the task's folder, and name it in the text.",
    "{file} は上限の {limit} を超えています。タスクのフォルダに置き、本文で名前を伝えてください。",
  ],
  media_of_wrong_kind: [
    "{file} is not of a kind that can be attached. Put it in the task's folder, and name it in the text.",
    "{file} は添付できない種類のファイルです。タスクのフォルダに置き、本文で名前を伝えてください。",
  ],
  media_not_taken: [
    "{name} does not take {file} as an attachment. Name the file in the text, or use another agent.",
    "{name} には {file} を添付できません。本文でファイル名を伝えるか、別のエージェントを使ってください。",
  ],
  bad_file_name: "「{name}」はファイル名として使えません。名前を変えてください。",
  index_behind: [
    "Git's index could not be brought up to date, so commit again before you use it.",
    "git のインデックスを更新できませんでした。使う前にもう一度コミットしてください。",
  ],
  committed_whole: "タスク開始前の変更も含めてコミットしました: {files}",
  overlooked_by_git: "git が変更を無視する設定のため、コミットしていません: {files}",
  nothing_to_commit: ["There is nothing to commit yet.", "コミットする変更はまだありません。"],
  git_under_way: [
    "A git {operation} is under way. Finish or abort it, then commit again.",
    "git {operation} の途中です。完了するか中止してから、コミットし直してください。",
  ],
  conflicts_open: [
    "Conflicts are still open in {files}. Settle each one first.",
    "{files} に競合が残っています。先に解決してください。",
  ],
  git_folder_missing: "フォルダ {folder} は存在しません。先に元に戻してください。",
  git_missing: [
    "Git was not found. Install it and try again.",
    "git が見つかりません。インストールしてからやり直してください。",
  ],
  git_command_failed: ["`git {operation}` failed.", "`git {operation}` が失敗しました。"],
  merge_would_overwrite: [
    "The merge would overwrite files that git does not track: {files}. Move them.",
    "マージすると git 管理外のファイルが上書きされます: {files}。移動してください。",
  ],
  not_in_repository: ["{folder} is not in a git repository.", "{folder} は git リポジトリの中にありません。"],
  no_remote: [
    "The repository has no remote to push to. Add one in git first.",
    "プッシュ先のリモートがありません。先に git で追加してください。",
  ],
  ignored_files_deleted: "git が無視しているファイルもワークツリーと一緒に削除しました: {files}",
  saved_with_conflicts: "競合が残ったまま保存しました: {files}",
  not_fully_deleted: [
    "{folder} could not be deleted in full. Delete it by hand.",
    "{folder} を完全には削除できませんでした。手動で削除してください。",
  ],
  rescue_not_applied: [
    "The work in {ref} did not apply cleanly, and is still there.",
    "{ref} の作業をそのまま適用できませんでした。作業はそこに残っています。",
  ],
  changed_outside: [
    "These were also changed outside the task's turns, and a rewind would undo that: {files}. Put them back as the task left them, or rewind only the conversation.",
    "次のファイルはタスクの外でも変更されており、巻き戻すとその変更が失われます: {files}。タスクが残した状態に戻すか、会話だけを巻き戻してください。",
  ],
  submodule_not_filled: ["The submodule {path} could not be filled.", "サブモジュール {path} を取得できませんでした。"],
  no_such_base: [
    "The repository has no branch, tag or commit {base}.",
    "リポジトリに {base} というブランチ、タグ、コミットはありません。",
  ],
  no_first_commit: "{folder} にはワークツリーの起点になるコミットがありません。先にコミットしてください。",
  bad_branch_name: ["Git does not allow {branch} as a branch's name.", "{branch} は git のブランチ名に使えません。"],
  branch_in_use: [
    "The branch {branch} is checked out elsewhere. Choose another.",
    "ブランチ {branch} は別の場所でチェックアウトされています。別のブランチにしてください。",
  ],
  branch_is_target: [
    "{branch} is the branch that the work is for. Choose another.",
    "{branch} は取り込み先のブランチです。別のブランチにしてください。",
  ],
  uncommitted_left_behind: "{folder} の未コミットの変更は、ワークツリーには含まれません。",
  branch_taken:
    "ブランチ {branch} は {folder} でチェックアウトされています。git では 1 つのブランチを 1 か所でしか使えないため、そちらで切り替えてからやり直してください。",
  checkout_hook_failed: [
    "The worktree is made, but the repository's post-checkout hook failed.",
    "ワークツリーは作成しましたが、リポジトリの post-checkout フックが失敗しました。",
  ],
  left_out: "{lead}: {leftOut}",
  changed_during_rewind: "巻き戻し中に変更されたため、そのままにしました: {files}",
  worktree_and_branch_deleted:
    "タスクのワークツリーはなくなり、ブランチ {branch} も削除されています。作業は取り込み先で探してください。",
  no_checkpoint: ["There is no checkpoint of that moment.", "その時点のチェックポイントはありません。"],
  nothing_to_undo: ["There is no rewind to undo.", "取り消せる巻き戻しはありません。"],
  rewind_only_conversation: ["You can still rewind only the conversation.", "会話だけなら巻き戻せます。"],
  branch_stays: "ブランチは動かさず ({why})、ファイルだけを未コミットの変更として戻します。",
  git_blocks_rewind: [
    "A git {operation} is under way. Finish or abort it, then rewind.",
    "git {operation} の途中です。完了するか中止してから、巻き戻してください。",
  ],
  branch_not_own: "タスク専用のワークツリーではないため、ブランチは動かしません。",
  submodules_stay: "サブモジュールは現在のコミットのままです: {files}",
  git_was_under_way:
    "その時点では git {operation} の途中でした。再開はされず、ファイルに競合マーカーが残る場合があります。",
  in_the_way:
    "次のファイルはチェックポイントになく、巻き戻しの書き込み先にあります: {files}。移動してから巻き戻してください。",
  no_first_checkpoint: "開始時のチェックポイントがないため、開始前のあなたの変更もタスクの作業として扱います。",
  checkpoint_too_slow: ["It took over the limit of {seconds} s.", "上限の {seconds} 秒を超えました。"],
  turn_without_checkpoint: "チェックポイントがありません。{cause}",
  terminal_remembers: "ターミナルのエージェントは、巻き戻したターンを覚えたままです。",
  terminal_rewinds_files: [
    "The task runs in a terminal, so only its files can be rewound.",
    "ターミナルのタスクでは、ファイルだけを巻き戻せます。",
  ],
  turn_meanwhile: [
    "The task took another turn meanwhile. Look at it, then rewind again.",
    "その間に別のターンが実行されました。確認してから、もう一度巻き戻してください。",
  ],
  rewound: "巻き戻し {count}: {by}が{parts}を{destination}に戻しました。",
  rewind_incomplete: [
    "The rewind could not put all files back. Nothing is lost: mend the cause and rewind again, or undo it.",
    "一部のファイルを戻せませんでした。失われたものはありません。原因を取り除いてやり直すか、巻き戻しを取り消してください。",
  ],
  fork_has_no_commit: [
    "The repository had no commit then, so the fork cannot have a worktree.",
    "その時点ではコミットがなかったため、フォークにワークツリーは作れません。",
  ],
  fork_needs_new_branch: [
    "A fork needs a new branch, and {branch} exists.",
    "フォークには新しいブランチが必要ですが、{branch} はすでにあります。",
  ],
  displaced_in_fork: "別のファイルがすでにあったため、フォークに含まれません: {files}",
  fork_has_later_files: [
    "The fork has the conversation, but the files are as they are now, not as they were at that turn.",
    "フォークは会話を引き継ぎましたが、ファイルはそのターンの時点ではなく現在の状態です。",
  ],
  fork_lacks_files: [
    "The fork has the conversation, but not the files.",
    "フォークは会話を引き継ぎましたが、ファイルは引き継いでいません。",
  ],
  fork_with_worktree: [
    "To get them, fork into a worktree.",
    "ファイルも引き継ぐには、ワークツリーにフォークしてください。",
  ],
  folder_stays: ["The folder stays, because {task} uses it.", "{task}が使っているため、フォルダは残します。"],
  worktree_in_use: ["The worktree stays while {task} uses it.", "{task}が使っている間、ワークツリーは残します。"],
  last_user_of_worktree: [
    "It was the last user of the worktree of {task}. {cause}",
    "{task}のワークツリーを使う最後のタスクでした。{cause}",
  ],
  no_ports_left: "ワークツリーのタスクが {count} 件あり、ポートが残っていません。いくつか完了にしてください。",
  worktree_stays: [
    "{folder} stays, because it could not be removed safely.",
    "{folder} は安全に削除できないため、残します。",
  ],
  teardown_failed: ["The worktree's teardown command {how}.", "ワークツリーの後片付けコマンドは{how}。"],
  not_landed: "作業はまだ取り込まれていません: {unlanded}。",
  branch_restored: "ブランチ {branch} は削除されていたため、{origin} から作り直しました。",
  worktree_restored: [
    "The worktree had been deleted, and has the files of its last checkpoint again.",
    "ワークツリーは削除されていたため、最後のチェックポイントから復元しました。",
  ],
  temporary_folder_emptied: [
    "The temporary folder had been deleted, and is empty now.",
    "一時フォルダは削除されていたため、現在は空です。",
  ],
  committed_nothing: ["There was nothing to commit.", "コミットする変更はありませんでした。"],
  review_full: "1 回のレビューのコメントは {count} 件までです。先にこれらを送ってください。",
  comment_gone: "そのコメントは送信済みか、削除されています。新しく書いてください。",
  no_comments: "送るコメントがありません。先に書いてください。",
  project_needs_folder:
    "プロジェクトにはフォルダが必要です。別のフォルダを追加するか、プロジェクトを削除してください。",
};
