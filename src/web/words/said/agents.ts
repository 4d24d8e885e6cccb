import type { agents as sentences } from "../../../contract/sentences/agents.ts";
import type { Rewording } from "./wording.ts";

export const agents: Record<keyof typeof sentences, Rewording> = {
  agent_refused: "エージェントが拒否しました: {cause}",
  agent_keeps_own_mode: "エージェントは独自のモード「{name}」のままです。",
  agent_not_started: "エージェントを起動できませんでした: {cause}",
  session_not_loaded: "エージェントがセッションを読み込めなかったため ({cause})、会話を引き継がせます。",
  stopped_early: "エージェントが途中で止まりました: {why}",
  ran_compact: "エージェントが /compact を実行しました。",
  compacted: "会話を圧縮しました。",
  greeting_refused: "Claude Code が接続を拒否しました: {cause}",
  request_refused: "Claude Code がリクエストを拒否しました: {cause}",
  gave_up: "ゴールまたは Stop フックは作業が未完了だとしていますが、Claude Code は中止しました。",
  failed_without_reason: "{name} は理由を示さずに失敗しました。",
  codex_not_started: "Codex を起動できませんでした: {cause}",
  try_fresh_session: [
    "If its session is lost, it needs a fresh one.",
    "セッションが失われている場合は、新しいセッションが必要です。",
  ],
  goal_blocked: "ゴールは行き詰まったため中止されました。",
  goal_over_budget: "ゴールの予算を使い切りました。",
  goal_limited: "ゴールは利用上限で止まりました。",
  answer_cut_off: "回答はモデルの出力上限で打ち切られました。",
  model_refused: "モデルが回答を拒否しました。",
  prompt_blocked: "フックがプロンプトをブロックしました。{cause}",
  request_unreadable: [
    "A request of the agent's could not be read, and was refused: {cause}.",
    "エージェントのリクエストを読み取れなかったため、拒否しました: {cause}",
  ],
  not_installed: ["{name} is not installed. {install}.", "{name} はインストールされていません。{install}。"],
  agent_removed: [
    "The agent {agentId} was removed. Add it again, or choose another.",
    "エージェント {agentId} は削除されました。追加し直すか、別のものを選んでください。",
  ],
  switched_off: [
    "This agent is switched off. Switch it on in Settings.",
    "このエージェントはオフになっています。設定でオンにしてください。",
  ],
  no_such_agent: [
    "There is no agent {agentId}. Choose another.",
    "エージェント {agentId} はありません。別のものを選んでください。",
  ],
  none_installed: [
    "No agent is installed. Accounts shows how to install one.",
    "エージェントがインストールされていません。「アカウント」でインストール方法を確認できます。",
  ],
  all_switched_off: [
    "Every installed agent is switched off. Switch one on in Settings.",
    "インストール済みのエージェントがすべてオフです。設定でオンにしてください。",
  ],
  ability_missing: ["{name} does not support {ability}.", "{name} は{ability}に対応していません。"],
  ability_missing_in_terminal: [
    "{name} does not support {ability} in a terminal.",
    "ターミナルの {name} は{ability}に対応していません。",
  ],
  sign_in_to_account: ["Sign in under Accounts.", "「アカウント」でサインインしてください。"],
  sign_in_by_itself: "エージェント自身のコマンドでサインインしてください。",
  needs_model_server: [
    "In Settings, give Cockpit Agent an OpenRouter key or your own server.",
    "設定で、Cockpit Agent に OpenRouter のキーか自分のサーバーを指定してください。",
  ],
  models_unlisted: ["{name} could not list its models.", "{name} のモデル一覧を取得できませんでした。"],
  models_need_sign_in: ["{name} is signed out. {cause}", "{name} はサインアウトしています。{cause}"],
  option_unlisted: "{name} に{option}「{value}」はありません。{choices} から選んでください。",
  option_not_offered: ["{name} offers no choice of {option}.", "{name} では{option}を選べません。"],
  model_unlisted: "{name} の一覧にモデル {model} はありません。指定どおりに渡します。",
  install_failed: [
    "Cockpit Agent could not be installed. Check that npm works.",
    "Cockpit Agent をインストールできませんでした。npm が動作するか確認してください。",
  ],
  server_lists_no_models: [
    "{address} did not list its models. Start that server, or name a model in Settings.",
    "{address} からモデル一覧を取得できませんでした。サーバーを起動するか、設定でモデルを指定してください。",
  ],
  no_model_server: "Cockpit Agent にモデルサーバーがありません。{cause}",
  did_not_start: "起動しませんでした: {cause}",
  account_name_taken: "アカウント名 {name} はすでに使われています。別の名前にしてください。",
  sign_in_left: [
    'The account is removed, but its sign-in may still be in the Keychain. Delete the item "{name}" in Keychain Access.',
    "アカウントは削除しましたが、サインイン情報がキーチェーンに残っている可能性があります。キーチェーンアクセスで項目「{name}」を削除してください。",
  ],
  default_account_is_kept: [
    "The default account is your own set-up, which Cockpit leaves as it is.",
    "default アカウントはあなた自身の設定のため、Cockpit は変更しません。",
  ],
  account_used_by: [
    'The task "{name}" uses this account. Complete it, or change its account.',
    "タスク「{name}」がこのアカウントを使っています。完了にするか、アカウントを変更してください。",
  ],
  account_being_left: "タスク「{name}」は別のアカウントへ移行中です。次のターンの後でやり直してください。",
};
