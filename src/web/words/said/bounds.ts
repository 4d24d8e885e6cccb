import type { bounds as sentences } from "../../../contract/sentences/bounds.ts";
import type { Rewording } from "./wording.ts";

export const bounds: Record<keyof typeof sentences, Rewording> = {
  no_sandbox: [
    "The task has no sandbox, so it can reach any host already.",
    "このタスクにはサンドボックスがないため、すでにどのホストにも接続できます。",
  ],
  host_admitted: "サンドボックスから {host} への接続を許可しました。",
  host_refused: ["The sandbox refused a connection to {host}.", "サンドボックスが {host} への接続を拒否しました。"],
  sandbox_needs_linux: ["The sandbox needs Linux or WSL 2.", "サンドボックスには Linux か WSL 2 が必要です。"],
  sandbox_needs_programs:
    "サンドボックスに必要なプログラムがありません。Debian や Ubuntu では `sudo apt install {programs}` を実行してください。",
  sandbox_forbidden: [
    "A sandbox cannot be made here. Allow unprivileged user namespaces, which a container or AppArmor may forbid.",
    "この環境ではサンドボックスを作れません。コンテナや AppArmor が禁止している場合は、非特権ユーザー名前空間を許可してください。",
  ],
  sandbox_path_has_pattern:
    "{path} には * ? [ ] のいずれかが含まれるため、サンドボックスを作れません。名前を変えてください。",
  sandbox_folder_unsafe: [
    "A sandboxed task cannot work in {folder}, which holds or lies in a protected folder. Choose a project's folder.",
    "{folder} は保護されたフォルダを含むか、その中にあるため、サンドボックスのタスクでは使えません。プロジェクトのフォルダを選んでください。",
  ],
  master_not_sandboxed: [
    "The Master Agent cannot run in a sandbox. Choose another folder, or switch the sandbox off.",
    "マスターエージェントはサンドボックスで実行できません。別のフォルダを選ぶか、サンドボックスをオフにしてください。",
  ],
  screen_not_sandboxed: [
    "A shell or an agent's own screen cannot run in a sandbox. Switch the sandbox off for it.",
    "シェルやエージェント自身の画面はサンドボックスで実行できません。サンドボックスをオフにしてください。",
  ],
  hosts_need_sandbox: [
    "Allowed hosts need a sandbox. Switch it on.",
    "ホストを許可するにはサンドボックスをオンにしてください。",
  ],
  too_deep: [
    "A child would be {count} generations down, and the limit is {limit}. Do the work in its parent, or raise the limit in Settings.",
    "子タスクが {count} 世代目になりますが、上限は {limit} です。親タスクで作業するか、設定で上限を引き上げてください。",
  ],
  too_many_descendants: [
    "The limit of {limit} open tasks under {task} is reached. Complete one, or raise the limit in Settings.",
    "{task}の下の未完了タスクが上限の {limit} 件に達しています。どれかを完了にするか、設定で上限を引き上げてください。",
  ],
  terminal_has_no_budget: [
    "A budget cannot bound {name} in a terminal, which reports no use.",
    "ターミナルの {name} は使用量を報告しないため、予算を設定できません。",
  ],
  at_budget: "{kind}の予算に達しました。",
  silent_for: "{duration} の間、出力がありません。",
  place_in_line: "順番待ちの {count} 番目です。",
  cut_off: "プロセスが失われました。",
  quota_spent_until: "{time} まで利用上限に達しています。",
  stopped_by_budget: "最後のターンは{kind}の予算で止まりました。",
  stopped_by_limit: "最後のターンは利用上限で止まりました。",
  nodes_cut_off: "ノードのプロセスが失われました。",
  waits_at_gates: "{gates} で待機しています。",
  gates_not_passed: "不合格: {cause}",
  command_not_repeated:
    "コマンドは 2 回実行すると危険な場合があります。自分で実行し直して、このタスクは完了にしてください。",
};
