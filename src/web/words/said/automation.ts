import type { automation as sentences } from "../../../contract/sentences/automation.ts";
import type { Rewording } from "./wording.ts";

export const automation: Record<keyof typeof sentences, Rewording> = {
  budget_changed: "予算が変更されました。",
  isolation_needs_repository: [
    "An isolated workspace needs a git repository with a commit. Choose the folder of one.",
    "分離された作業場所には、コミットのある git リポジトリが必要です。そのフォルダを選んでください。",
  ],
  node_cannot_start: "ノード {node} を開始できません。{cause}",
  run_folder_in_use: [
    "The run's folder is used by {task}. Complete that first.",
    "この実行のフォルダは{task}が使っています。先にそのタスクを完了にしてください。",
  ],
  run_folder_stays: [
    "{folder} could not be removed safely. Move or delete it, and try again.",
    "{folder} を安全に削除できませんでした。移動または削除してから、やり直してください。",
  ],
  run_being_landed: [
    "The run is being landed. Wait for that first.",
    "この実行は取り込み中です。終わるまで待ってください。",
  ],
  node_retried: "{node} を再試行します。",
  run_outside_git: [
    "The run worked outside git, so it has no branch to land.",
    "この実行は git の外で行われたため、取り込むブランチがありません。",
  ],
  go_on_with_run: ["Resume the run to go on.", "続けるには実行を再開してください。"],
  restart_with_run: ["Resume the run to start it again.", "もう一度開始するには実行を再開してください。"],
  retry_node: ["You can try this node again.", "このノードは再試行できます。"],
  node_interrupted: "{node} は中断されました。",
  node_recovered: "{node} を復旧しました。",
  loop_exhausted: "{count} 回繰り返しても条件を満たしませんでした。",
  enabled_not_boolean: [
    'The node {node} needs its argument to be true or false, not "{value}".',
    "ノード {node} の引数は「{value}」ではなく true か false にしてください。",
  ],
  prompt_blank: "テンプレートを展開するとプロンプトが空になります。固定の文章を加えてください。",
  node_unverified: "検証に失敗しました: `{command}` は{how}。",
  node_incomplete: "ターンは途中で終わりました: {cause}",
  no_output_submitted: [
    "Its agent ended without submitting an output.",
    "エージェントが出力を提出せずに終了しました。",
  ],
  output_not_true: "出力の {name} が true ではありません。",
  node_at_budget: "{kind}の予算に達しました。",
  task_ended_by_hand: "タスクが手動で{ended}されました。",
  too_many_items: "foreach の項目が {count} 件あり、上限の {limit} 件を超えています。",
  gate_closed: "Ask が回答されずに閉じられました。",
  hook_chain_cut: "実行していません。フックがフックを呼ぶ連鎖は {count} 段で打ち切られます。",
  hook_switched_off: "実行していません。フックがオフにされました。",
  hook_ended: "Cockpit が停止したかフックが削除されたため、コマンドを終了しました。",
  filter_never_matches: [
    "One of the filters can never match this event. Clear it.",
    "このイベントには一致しない絞り込み条件があります。外してください。",
  ],
  no_service: [
    "Schedules run only while Cockpit does, and nothing starts it after a reboot. The details say how to install its service.",
    "スケジュールは Cockpit の稼働中にだけ実行されますが、再起動後に Cockpit を起動する設定がありません。サービスの登録方法は「詳細」にあります。",
  ],
  schedule_off: [
    "The schedule is off, and does not run until you switch it on.",
    "このスケジュールはオフです。オンにするまで実行されません。",
  ],
  schedule_has_branch: [
    "A schedule that repeats cannot name a branch.",
    "繰り返すスケジュールにはブランチを指定できません。",
  ],
  schedule_passed: [
    "Its time has passed. Edit it to give it another.",
    "予定の時刻を過ぎています。編集して別の時刻にしてください。",
  ],
  run_it_later: "その後でもう一度実行してください。",
  nothing_to_send: ["Write the message to send.", "送るメッセージを入力してください。"],
  missed: [
    "Cockpit was not running then, or the machine was asleep.",
    "その時刻には Cockpit が停止していたか、マシンがスリープしていました。",
  ],
  still_starting: "前回の実行がまだ起動中です。",
  did_not_run: "実行されませんでした。{cause}",
  target_cut_off: [
    "Its task was cut off, and waits to be recovered.",
    "対象のタスクは中断されており、復旧を待っています。",
  ],
  previous_turn_runs: ["Its previous turn still runs or waits.", "前回のターンがまだ実行中または待機中です。"],
  previous_run_open: ["Its previous Fleet run has not ended.", "前回の Fleet の実行がまだ終わっていません。"],
  bad_expression: [
    'That gives no time to run at. Give minute, hour, day, month and weekday, such as "0 2 * * 1-5" for 02:00 on weekdays.',
    "この式では実行時刻が決まりません。平日の 02:00 なら「0 2 * * 1-5」のように、分、時、日、月、曜日を指定してください。",
  ],
  bad_zone: [
    "Give a time zone's name, such as Europe/Berlin, Asia/Tokyo or UTC.",
    "Asia/Tokyo、Europe/Berlin、UTC のようなタイムゾーン名を指定してください。",
  ],
  bad_moment: ["Give a date and time in the future.", "未来の日時を指定してください。"],
  no_such_task: [
    "The task was not found. It may have been removed.",
    "タスクが見つかりません。削除された可能性があります。",
  ],
  not_a_task_id: ["That is not the id of a task.", "タスクの ID ではありません。"],
  no_such_project: [
    "The project was not found. It may have been deleted.",
    "プロジェクトが見つかりません。削除された可能性があります。",
  ],
  login_shell_silent: [
    "Your login shell did not give its environment within {seconds} s. Check that its profile neither exits nor starts another shell.",
    "ログインシェルが {seconds} 秒以内に環境変数を返しませんでした。プロファイルが終了したり別のシェルを起動したりしていないか確認してください。",
  ],
  link_spent: [
    "This link has been used or has expired. Get a new one.",
    "このリンクは使用済みか、期限切れです。新しいリンクを発行してください。",
  ],
  origin_not_allowed: [
    "{address} is not one of the app's addresses. Add it in Settings first.",
    "{address} はアプリのアドレスとして登録されていません。先に設定で追加してください。",
  ],
};
