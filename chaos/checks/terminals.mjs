// Nothing is typed or run twice, and nothing is lost unless the task says that its shell was.

export function* checkShell({ shell: { typed, ran, losses, strikes } }) {
  const inOrder = typed.filter((number) => ran.includes(number));
  if (String(ran) !== String(inOrder)) yield `the shell ran the lines [${ran}], and was given [${typed}]`;
  if (inOrder.length < typed.length && losses === 0) yield `the shell lost a line of [${typed}], and did not say so`;
  if (losses > strikes) yield `the shell was lost ${losses} times, after ${strikes} kills`;
}

export function* checkCommand({ command: { status, notes, strikes } }) {
  const isWhole = String(notes) === "started,ended";
  const isCutOff = strikes > 0 && "started,ended".startsWith(String(notes));
  if (status === "completed" ? !isWhole : status !== "error" || !isCutOff)
    yield `the terminal's command ended as ${status} after [${notes}], with ${strikes} kills`;
}
