export const japaneseCards = {
  // Answers and drafts
  "A comment, if you like": "コメント（任意）",
  "This browser no longer has {name}. Remove it, and attach it again.":
    "{name} はこのブラウザーに残っていません。取り除いてから、もう一度添付してください。",
  "What you sent before the reload has arrived.": "再読み込みの前に送った内容は届いています。",
  "A reload cut a message off, and it may have arrived. Check before you send it again.":
    "再読み込みで送信が途切れました。届いている可能性があるので、送り直す前に確認してください。",
  "Next message: {agent}": "次のメッセージから：{agent}",
  "These are the models of {agent}, which takes over with the next message.":
    "次のメッセージから引き継ぐ {agent} のモデルです。",

  // Fleet runs
  Rejected: "却下",
  "Try again, and go on with the run": "再試行して実行を続ける",
  "Try again when the run resumes": "実行の再開時に再試行",
  "Its Fleet run does not go on from here until this node is tried again.":
    "このノードを再試行するまで、Fleet の実行はここから先へ進みません。",
  "Open the run": "実行を開く",
  "The output that it submitted": "提出された出力",
  "Files that it changed": "変更したファイル",
  "Files changed in turn {number}": "ターン {number} で変更したファイル",
  "Default: {value}": "既定値：{value}",
};
