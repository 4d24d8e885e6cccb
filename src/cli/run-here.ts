// `cockpit run`: where its folder and its instruction come from.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { CockpitError, invalidArgument, toFailure } from "../contract/errors.ts";
import { absolutePath } from "../helpers/paths.ts";
import { openInEditor } from "./editor.ts";
import { isForPerson } from "./json-output.ts";
import type { Invocation, Values } from "./parse.ts";

const WITH_WORDS = 'give the words, as in `cockpit run "Fix the totals"`';

export const namesFolder = ({ directory, project, studio, forkFrom }: Values): boolean =>
  [directory, project, studio, forkFrom].some((value) => value !== undefined);

/** A draft that may not have reached a task is kept, so that a mistaken flag does not cost the person their text. */
async function withDraft(use: (path: string) => Promise<void>): Promise<void> {
  const path = join(mkdtempSync(join(tmpdir(), "cockpit-")), "instruction.md");
  const discard = (): void => rmSync(dirname(path), { recursive: true, force: true });
  const isBlank = (): boolean => readFileSync(path, "utf8").trim() === "";
  writeFileSync(path, "");
  process.once("exit", discard);
  try {
    openInEditor(path, WITH_WORDS);
    if (isBlank()) throw invalidArgument(`The instruction is empty, so no task was made. Save one, or ${WITH_WORDS}.`);
    await use(path);
  } catch (error) {
    if (isBlank()) throw error;
    process.off("exit", discard);
    const { code, error: message } = toFailure(error);
    throw new CockpitError(code, `${message} Your text is kept: add --instruction-file ${path}`);
  }
}

/** Gives `run` the `task run` that the command line stands for. */
export async function asTaskRun(given: Invocation, run: (invocation: Invocation) => Promise<void>): Promise<void> {
  const { words, ...values } = namesFolder(given.values)
    ? given.values
    : ({ ...given.values, directory: absolutePath(".") } as Values);
  const invocation = { ...given, values };
  const hasText = "instruction" in values || given.textSource !== undefined;
  if (words && hasText) {
    throw invalidArgument("The instruction was given twice, as words and by a flag. Leave one of them out.");
  }
  if (words) return run({ ...invocation, values: { ...values, instruction: (words as string[]).join(" ") } });
  const parameter = given.command.parameters.find(({ field }) => field === "instruction");
  if (hasText || values.command || !parameter) return run(invocation);
  const runFrom = (path: string): Promise<void> => run({ ...invocation, textSource: { parameter, path } });
  if (!process.stdin.isTTY) return runFrom("-");
  if (!isForPerson(given.wantsJson)) throw invalidArgument(`There is no instruction. Pipe one in, or ${WITH_WORDS}.`);
  return withDraft(runFrom);
}
