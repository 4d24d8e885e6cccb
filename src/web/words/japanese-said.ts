/** The phrases that frame what the daemon says. Its own sentences are worded in `said/`. */
export const japaneseSaid = {
  Details: "詳細",
  "the user": "あなた",
  'the task "{name}"': "タスク「{name}」",
  "another task": "別のタスク",
  "Your agents are switched off": "エージェントがオフになっています",
  "Switch one on, or install another. A Terminal task needs none.":
    "どれかをオンにするか、別のものをインストールしてください。ターミナルのタスクには不要です。",
  "Installed, and switched off": "インストール済み（オフ）",

  "Round {count}": "{count} 回目",
  "Waits for a message": "メッセージ待ち",
  Reject: "却下",
  "Go on": "先へ進みます",
  "Skip what follows": "後続をスキップします",
};
