import type { ErrorCode } from "../../../contract/errors.ts";
import type { Wording } from "./wording.ts";

/** For a failure with no reason of its own, so each must be true of every use of its code. */
export const codes: Record<ErrorCode, Wording> = {
  invalid_argument: ["Something that was entered cannot be used.", "入力された内容は使えません。"],
  task_not_found: [
    "The task was not found. It may have been removed.",
    "タスクが見つかりません。削除された可能性があります。",
  ],
  project_not_found: [
    "The project was not found. It may have been deleted.",
    "プロジェクトが見つかりません。削除された可能性があります。",
  ],
  directory_not_found: ["The folder was not found.", "フォルダが見つかりません。"],
  account_not_found: [
    "The account was not found. It may have been deleted.",
    "アカウントが見つかりません。削除された可能性があります。",
  ],
  browser_identity_not_found: [
    "The browser identity was not found. It may have been removed.",
    "ブラウザ ID が見つかりません。削除された可能性があります。",
  ],
  ask_not_found: [
    "The Ask was not found. Its task may have been removed.",
    "Ask が見つかりません。タスクが削除された可能性があります。",
  ],
  hook_not_found: [
    "The hook was not found. It may have been removed.",
    "フックが見つかりません。削除された可能性があります。",
  ],
  autorun_not_found: [
    "The schedule was not found. It may have been deleted.",
    "スケジュールが見つかりません。削除された可能性があります。",
  ],
  fleet_not_found: [
    "The Fleet was not found. Check its name and its folder.",
    "Fleet が見つかりません。名前とフォルダを確認してください。",
  ],
  fleet_run_not_found: [
    "The Fleet run was not found. It may have been removed.",
    "Fleet の実行が見つかりません。削除された可能性があります。",
  ],
  host_not_found: ["That machine is not registered.", "そのマシンは登録されていません。"],
  device_not_found: [
    "The device was not found. It may have been signed out already.",
    "デバイスが見つかりません。すでにサインアウトされた可能性があります。",
  ],
  file_not_found: [
    "The file was not found. It may have been moved or deleted.",
    "ファイルが見つかりません。移動または削除された可能性があります。",
  ],
  port_unavailable: ["A port that is needed is not free.", "必要なポートが空いていません。"],
  not_signed_in: [
    "This device is not signed in. Open a new sign-in link.",
    "このデバイスはサインインしていません。新しいサインインリンクを開いてください。",
  ],
  invalid_fleet: [
    "The Fleet's file has a mistake. Correct the file and try again.",
    "Fleet のファイルに誤りがあります。修正してからやり直してください。",
  ],
  browser_not_available: [
    "No browser could be started for the agent.",
    "エージェント用のブラウザを起動できませんでした。",
  ],
  browser_failed: ["The agent's browser could not do that.", "エージェントのブラウザで操作に失敗しました。"],
  project_ambiguous: ["Several projects fit. Choose one.", "該当するプロジェクトが複数あります。1 つ選んでください。"],
  directory_not_in_project: [
    "The folder is not one of the project's. Choose another folder or project.",
    "このフォルダはプロジェクトに含まれていません。別のフォルダかプロジェクトを選んでください。",
  ],
  not_a_git_repository: [
    "This needs a folder in a git repository with at least one commit.",
    "コミットが 1 つ以上ある git リポジトリ内のフォルダが必要です。",
  ],
  git_failed: ["Git could not do that.", "git の操作に失敗しました。"],
  github_failed: ["The request to GitHub failed.", "GitHub へのリクエストに失敗しました。"],
  media_rejected: ["A file cannot be attached.", "添付できないファイルがあります。"],
  input_too_large: ["This is over one of Cockpit's limits.", "Cockpit の上限を超えています。"],
  invalid_answer: ["The answer does not fit the question.", "回答が質問に合っていません。"],
  agent_not_available: ["The agent cannot be used now.", "このエージェントは現在使えません。"],
  unsupported: [
    "That is not possible with this agent or task.",
    "このエージェントまたはタスクでは、その操作はできません。",
  ],
  smart_routing_no_candidates: [
    "There is no agent to choose from. Install one, or sign in to one.",
    "選べるエージェントがありません。インストールまたはサインインしてください。",
  ],
  smart_routing_timeout: [
    "Choosing an agent took too long. Try again, or choose one yourself.",
    "エージェントの選択に時間がかかりすぎました。やり直すか、自分で選んでください。",
  ],
  smart_routing_invalid_choice: [
    "The automatic choice cannot be used. Try again, or choose an agent yourself.",
    "自動で選ばれた内容は使えません。やり直すか、自分でエージェントを選んでください。",
  ],
  smart_routing_failed: [
    "An agent could not be chosen for you. Choose one yourself.",
    "エージェントを自動で選べませんでした。自分で選んでください。",
  ],
  self_approval_denied: [
    "A task may not decide this. A person must.",
    "これはタスクには決められません。人が判断する必要があります。",
  ],
  sandbox_unavailable: ["A sandbox cannot be made for this.", "サンドボックスを用意できません。"],
  sandbox_denied: ["The sandbox does not allow that.", "サンドボックスでは許可されていません。"],
  storage_error: [
    "Cockpit could not use its storage. Free some disk space or repair the disk, then try again.",
    "Cockpit がストレージを使えませんでした。空き容量を増やすかディスクを修復してから、やり直してください。",
  ],
  internal_error: ["Something went wrong inside Cockpit.", "Cockpit の内部で問題が起きました。"],
  task_create_interrupted: [
    "The task's creation was interrupted. Try again.",
    "タスクの作成が中断されました。やり直してください。",
  ],
  task_turn_in_flight: [
    "A task is still at work. Wait for it, or stop it.",
    "タスクが作業中です。終わるのを待つか、停止してください。",
  ],
  no_turn_in_flight: ["The task is not in a turn.", "タスクは現在ターンを実行していません。"],
  no_pending_request: ["The agent no longer waits for that answer.", "エージェントはもうその回答を待っていません。"],
  request_ambiguous: [
    "The agent waits for several answers. Choose which one this is for.",
    "エージェントは複数の回答を待っています。どれに答えるか選んでください。",
  ],
  invalid_task_state: [
    "That cannot be done in the task's present state.",
    "タスクの現在の状態では、その操作はできません。",
  ],
  limit_reached: [
    "A limit on tasks has been reached. Complete some, or raise the limit in Settings.",
    "タスクの上限に達しました。いくつか完了にするか、設定で上限を引き上げてください。",
  ],
  budget_reached: ["The budget is spent. Raise it to go on.", "予算に達しました。続けるには予算を引き上げてください。"],
  changes_moved: [
    "The files have changed in the meantime. Look at them again first.",
    "その間にファイルが変更されました。もう一度確認してください。",
  ],
  unresolved_conflicts: [
    "Git has unfinished work or open conflicts here. Settle them first.",
    "git の操作が途中か、競合が残っています。先に解決してください。",
  ],
  account_in_use: [
    "A task still uses the account. Move it to another account, or complete it.",
    "このアカウントを使っているタスクがあります。別のアカウントに移すか、完了にしてください。",
  ],
  ask_already_pending: ["The task already has an open Ask.", "このタスクには未回答の Ask がすでにあります。"],
  invalid_ask_state: [
    "That cannot be done with this Ask now. It may have been answered or closed.",
    "この Ask には現在その操作はできません。回答済みか、閉じられた可能性があります。",
  ],
  invalid_fleet_state: [
    "That cannot be done in the run's present state.",
    "実行の現在の状態では、その操作はできません。",
  ],
  browser_identity_in_use: ["The browser identity is in use.", "このブラウザ ID は使用中です。"],
  no_open_page: ["The agent's browser has no page open.", "エージェントのブラウザで開いているページがありません。"],
  cockpit_unreachable: [
    "Cockpit is out of reach. Try again when it is back.",
    "Cockpit に接続できません。復帰してからやり直してください。",
  ],
  daemon_stopped: [
    "Cockpit was stopped. Start it, then try again.",
    "Cockpit は停止されました。起動してからやり直してください。",
  ],
  task_create_outcome_unknown: [
    "The task may or may not have been created. Check before you repeat it.",
    "タスクが作成されたかどうか不明です。繰り返す前に確認してください。",
  ],
  outcome_unknown: [
    "The link broke, and this may or may not have been done. Check before you repeat it.",
    "接続が切れたため、実行されたかどうか不明です。繰り返す前に確認してください。",
  ],
};
