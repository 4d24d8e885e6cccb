// The side panel, and the ways from a result to the user's branch.
export const japanesePanel = {
  Uncommitted: "未コミット",
  Binary: "バイナリ",
  "Files to commit": "コミットするファイル",
  "The files changed meanwhile, so nothing was committed. Look at the list, and commit again.":
    "その間にファイルが変わったため、コミットしていません。一覧を確認して、もう一度コミットしてください。",
  "A binary file has no lines to show.": "バイナリファイルのため、表示できる行はありません。",
  "Its mode changed from {before} to {after}.": "モードが {before} から {after} に変わりました。",
  "Only its name changed.": "名前だけが変わりました。",
  "The file is empty.": "空のファイルです。",
  "These lines are not in this diff.": "これらの行はこの差分にありません。",
  "Not loaded: {paths}": "読み込めなかったファイル: {paths}",
  "Scripts, links to other pages and remote files are off here.":
    "ここではスクリプト、他のページへのリンク、リモートのファイルは無効です。",
  Review: "レビュー",
  "Back to the conversation": "会話に戻る",
  "Unsent comments: {count}": "エージェントに未送信のコメント: {count}",
  "Its processes end, its shell too. Its history and work are kept, and it can be resumed.":
    "シェルを含むプロセスを終了します。履歴と作業は残り、あとで再開できます。",
  "Its worktree is removed, unless you keep it or another task uses it.":
    "worktree は、残す指定をした場合と他のタスクが使っている場合を除いて削除します。",
  "Also complete its open child tasks ({count}), which otherwise go on":
    "未完了の子タスク ({count}) も完了する (しない場合は動き続けます)",
  "Open a shell in this task's folder. It stays open until you close it or complete the task.":
    "このタスクのフォルダーでシェルを開きます。閉じるかタスクを完了するまで開いたままです。",
  "Resume the task to open a shell in its folder.": "シェルを開くには、タスクを再開してください。",
} as const;
