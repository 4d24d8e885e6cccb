export const japaneseForms = {
  // Folders
  Browse: "参照",
  "One folder up": "上のフォルダへ",
  "Home folder": "ホームフォルダ",
  "Use this folder": "このフォルダを使う",
  "There are no folders in this one.": "この中にフォルダはありません。",
  "There are more. Type the path of one that is not listed.":
    "ほかにもあります。一覧にないものはパスを入力してください。",
  "One to a line. Tasks start in the first.": "1 行に 1 つ。タスクは最初のフォルダで始まります。",
  // Settings
  "Not saved: {names}": "未保存: {names}",
  "Remove the saved key": "保存したキーを削除する",
  "The server's model": "サーバーのモデル",
  "The variable that holds its key": "キーを入れた環境変数",
  "Rename {name}": "{name} の名前を変更",
  // Hooks
  "A deleted project": "削除されたプロジェクト",
  "Its project was deleted, so it never runs. Edit it to choose another.":
    "プロジェクトが削除されたため、実行されません。編集して別のものを選んでください。",
  "The event is JSON on its standard input. A changed command gets your login shell's environment.":
    "イベントは JSON で標準入力に渡されます。コマンドを変更すると、ログインシェルの環境変数が使われます。",
  "Test: {name}": "テスト: {name}",
  // Accounts
  "Account for new tasks": "新しいタスクのアカウント",
  "As for new tasks: {name}": "既定: {name}",
  "This account's quota is spent, and its reset time is unknown.":
    "このアカウントは利用上限に達しました。リセット時刻は不明です。",
  // Tasks
  "{name} (not available)": "{name}（利用不可）",
  "The same folder": "同じフォルダ",
  "A copy of its files": "ファイルのコピー",
  "No project": "プロジェクトなし",
};
