import type { landing as sentences } from "../../../contract/sentences/landing.ts";
import type { Rewording } from "./wording.ts";

export const landing: Record<keyof typeof sentences, Rewording> = {
  landing_in_turn: [
    "The task is in a turn. Try again when that has ended.",
    "タスクはターンの実行中です。終わってからやり直してください。",
  ],
  landing_awaits_quota: [
    "The task has a turn that waits for quota. Try again after it.",
    "利用上限の回復を待っているターンがあります。その後でやり直してください。",
  ],
  target_busy: [
    "Git is in the middle of work on {branch}. Finish that.",
    "{branch} で git の操作が途中です。先に終わらせてください。",
  ],
  touches_deleted_files: "{folder} であなたが削除したファイルを変更します: {files}。コミットするか元に戻してください。",
  touches_your_files:
    "{folder} にある未コミットまたは無視対象のファイルに影響します: {files}。コミット、スタッシュ、または移動してください。",
  no_target: [
    "{branch} has no target, as no branch was checked out. Name the branch to land it on.",
    "ブランチがチェックアウトされていなかったため、{branch} には取り込み先がありません。取り込み先を指定してください。",
  ],
  target_is_own_branch: [
    "{branch} is the work's own branch. Choose another.",
    "{branch} はこの作業自身のブランチです。別のブランチを選んでください。",
  ],
  landed_unverified: [
    "Landed unverified, for want of a command to verify with.",
    "検証コマンドがないため、検証せずに取り込みました。",
  ],
  no_branch_to_land: [
    "The task has no worktree, and so no branch of its own. Commit its changes instead.",
    "このタスクにはワークツリーがなく、専用のブランチもありません。代わりにコミットしてください。",
  ],
  fails_when_merged: "{target} とマージすると検証に失敗します: `{command}` は{how}。",
  have_it_repaired: [
    "Ask the agent to repair it, then land again.",
    "エージェントに修正を依頼してから、もう一度取り込んでください。",
  ],
  repair_it: "{folder} で修正してから、もう一度取り込んでください。",
  landed: "{target} に {commit} として取り込みました。",
  had_no_verification: "検証コマンドがないため、検証はしていません。",
  target_kept_moving: "{target} が更新され続けています。落ち着いてからもう一度取り込んでください。",
  landing_cancelled: "キャンセルされました。",
  landing_otherwise: [
    "It is being landed or updated in another way. Wait for that first.",
    "別の方法で取り込み中または更新中です。終わるまで待ってください。",
  ],
  ended_with_daemon: ["It was ended when Cockpit was stopped.", "Cockpit の停止とともに終了されました。"],
  task_removed: ["The task was removed.", "タスクは削除されました。"],
  target_missing: [
    "Its target {target} does not exist. Land it on another branch.",
    "取り込み先の {target} がありません。別のブランチに取り込んでください。",
  ],
  worktree_and_branch_gone: "ワークツリーもブランチもなくなっています。",
  merge_by_hand: "{branch} を手動でマージしてください。",
  worktree_gone: ["Its worktree is gone. {cause}", "ワークツリーがなくなっています。{cause}"],
  target_untouched: "{target} は変更されていません。解決してからやり直してください。",
  merge_still_open: "{folder} でマージが途中のままです: {cause} そこで `git merge --abort` を実行してください。",
  target_branch_missing: [
    "The target branch {target} does not exist. Make it again, or land on another branch.",
    "取り込み先のブランチ {target} がありません。作り直すか、別のブランチに取り込んでください。",
  ],
  worktree_on_target: "ワークツリーが {target} そのものをチェックアウトしています。専用のブランチを作ってください。",
  landed_already: "{target} にはこの作業がすでに入っています。",
  up_to_date: "ブランチは {target} の最新の状態です。",
  conflicts_with_target: "{files} が {target} と競合しています。{cause}ワークツリーはマージ前の状態のままです。",
  resolve_by_hand: [
    "To resolve them by hand, merge {target} in the task's shell.",
    "手動で解決するには、タスクのシェルで {target} をマージしてください。",
  ],
  no_agent_asked: "エージェントには解決を依頼していません。",
  no_agent_to_resolve: "現在、解決できるエージェントがこのタスクにいません。",
  resolver_limited: "競合の解決中にエージェントが利用上限に達しました。ターンが終わってからやり直してください。",
  resolver_waits: "競合を解決中のエージェントがあなたを待っています。ターンが終わってからやり直してください。",
  resolver_cut_short: "エージェントのターンが途中で終わりました。",
  not_resolved: "エージェントは解決できませんでした。試した内容はターン {turn} にあります。",
  rounds_spent:
    "新しい動きがありますが、エージェントは上限の {count} 回まで対応済みです。ここからはあなたが対応してください。",
  news_waits: "新しい動きがあります。タスクがメッセージを受け取れるようになるまで待機します。",
  push_by_hand: [
    "Have the agent go on, or push it yourself.",
    "エージェントに続けさせるか、自分でプッシュしてください。",
  ],
  unfinished_not_pushed: "エージェントの作業が終わっていないため、プッシュしていません。{cause}",
  unverified_not_pushed: "検証に合格していないため、プッシュしていません。{cause}",
  gh_missing: "GitHub の `gh` が見つかりません。インストールして `gh auth login` を実行してから、やり直してください。",
  gh_failed: [
    "GitHub's `gh` failed. Check that it is signed in.",
    "GitHub の `gh` が失敗しました。サインインしているか確認してください。",
  ],
  not_on_github: "{remote} は GitHub ではありません。プルリクエストはそのサイトで作成してください。",
  no_target_for_pull_request: "取り込み先がないため、プルリクエストは GitHub で作成してください。",
  terminal_cannot_follow: [
    "A terminal task cannot follow a pull request.",
    "ターミナルのタスクはプルリクエストを追跡できません。",
  ],
  pushed_but: "{branch} は {remote} にプッシュしました。{cause}",
  no_branch_to_push: [
    "The task has no worktree, and so no branch of its own. Push with git.",
    "このタスクにはワークツリーがなく、専用のブランチもありません。git でプッシュしてください。",
  ],
};
