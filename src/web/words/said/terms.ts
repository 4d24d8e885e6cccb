// Values that are themselves words of Cockpit's, by the value's name.
import { type Ability, abilityNames } from "../../../contract/abilities.ts";
import type { ApprovalMode, BudgetKind } from "../../../contract/views.ts";
import type { Wording } from "./wording.ts";

const modes: Record<ApprovalMode, Wording> = {
  supervised: ["Supervised", "毎回確認"],
  "accept-edits": ["Accept edits", "編集は許可"],
  auto: ["Auto", "自動"],
  "full-access": ["Full access", "フルアクセス"],
};

const budgets: Record<BudgetKind, Wording> = {
  cost: ["cost", "費用"],
  tokens: ["tokens", "トークン"],
  minutes: ["minutes", "時間"],
};

const abilities: Record<Ability, Wording> = {
  approve: ["approvals", "承認"],
  answer: ["questions", "質問"],
  cancel: ["stopping a turn", "ターンの停止"],
  compact: ["compacting", "会話の圧縮"],
  clear: ["clearing the conversation", "会話の消去"],
  "approval-mode": ["approval modes", "承認モード"],
  auto: ["the approval mode Auto", "承認モード「自動」"],
  goal: ["goals", "ゴール"],
  plan: ["planning first", "計画の作成"],
  steer: ["steering", "割り込み"],
  model: ["a choice of model or effort", "モデルや推論レベルの選択"],
  "service-tier": ["service tiers", "サービスティア"],
  "system-prompt": ["system prompts", "システムプロンプト"],
  fork: ["forks", "フォーク"],
  media: ["attachments", "添付ファイル"],
  cost: ["a budget of cost, as it reports none", "費用の予算"],
  reconnect: ["reconnecting", "再接続"],
  "terminal-ui": ["running in a terminal", "ターミナルでの実行"],
  account: ["accounts", "アカウント"],
  "switch-agent": ["a change of agent", "エージェントの変更"],
};

export const terms: Record<string, Record<string, Wording>> = {
  mode: modes,
  wanted: modes,
  kind: budgets,
  ability: Object.fromEntries(Object.entries(abilities).map(([id, words]) => [abilityNames[id as Ability], words])),
  program: {
    "The command": ["The command", "コマンド"],
    "The worktree's setup command": ["The worktree's setup command", "ワークツリーのセットアップコマンド"],
  },
  model: { "the agent's default": ["the agent's default", "エージェントの既定"] },
  option: { model: ["model", "モデル"], effort: ["effort", "推論レベル"] },
  parts: {
    files: ["files", "ファイル"],
    conversation: ["conversation", "会話"],
    "files and the conversation": ["files and the conversation", "ファイルと会話"],
    "conversation and the files": ["conversation and the files", "会話とファイル"],
  },
  ended: {
    cancelled: ["cancelled", "キャンセル"],
    completed: ["completed", "完了に"],
    removed: ["removed", "削除"],
  },
  origin: { "the task's first commit": ["the task's first commit", "タスクの最初のコミット"] },
};
