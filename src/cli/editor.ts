// The user's own editor.
import { spawnSync } from "node:child_process";
import { invalidArgument } from "../contract/errors.ts";

/** Returns when the editor does. `otherwise` is what the user can do without one. */
export function openInEditor(path: string, otherwise: string, cwd?: string): void {
  const editor = process.env.VISUAL || process.env.EDITOR;
  if (!editor) throw invalidArgument(`Neither VISUAL nor EDITOR names an editor. Set one, or ${otherwise}.`);
  // The variable may hold flags, as in `code --wait`, so a shell reads it. The path is only ever an argument.
  const { status, signal, error } = spawnSync("sh", ["-c", `${editor} "$1"`, "sh", path], { stdio: "inherit", cwd });
  if (status === 0) return;
  const cause = error?.message ?? signal ?? `exit status ${status}`;
  throw invalidArgument(`The editor \`${editor}\` failed (${cause}). Check VISUAL and EDITOR, or ${otherwise}.`);
}
