// The app's words for what the daemon says.
import { afterEach, expect, test } from "vitest";
import * as z from "zod";
import { CockpitError, toFailure } from "../../src/contract/errors.ts";
import { displayName, nonBlank, path } from "../../src/contract/operations/define.ts";
import { clauses } from "../../src/contract/sentences/clauses.ts";
import { endings } from "../../src/contract/sentences/endings.ts";
import { errorFor, PLACEHOLDER, sentences } from "../../src/contract/sentences/index.ts";
import { leads } from "../../src/contract/sentences/leads.ts";
import { checkInput } from "../../src/contract/validate.ts";
import { speak } from "../../src/web/words/index.ts";
import { codes } from "../../src/web/words/said/codes.ts";
import { wordRefusal, wordText } from "../../src/web/words/said/index.ts";
import { read, readClause } from "../../src/web/words/said/read.ts";
import { rewordings } from "../../src/web/words/said/rewordings.ts";

const quick = { tags: ["quick"] };
const tasks = new Map([["3f2a9c1e", { name: "Shop" }]]);
const parts = { ...endings, ...leads, ...clauses };
const namesIn = (template: string) => [...template.matchAll(PLACEHOLDER)].map(([, name]) => name!);
const samples: Record<string, string> = { how: "exited with status 3", lead: "Not committed" };
const sampleOf = (name: string) => samples[name] ?? `<${name}>`;

afterEach(() => speak("en"));

test("each sentence is read back with its values, also after another program's words", quick, () => {
  for (const [reason, template] of Object.entries(sentences)) {
    const text = template.replace(PLACEHOLDER, (_whole, name) => sampleOf(name));
    const found = { reason, values: Object.fromEntries(namesIn(template).map((name) => [name, sampleOf(name)])) };
    if (reason in parts) expect(readClause(text), text).toEqual(found);
    else expect(read(`fatal error. No luck\n${text}`), text).toEqual(["fatal error. No luck\n", found]);
  }
});

test("the app's words use only values that exist, and no flag, command, setting, id or inner path", quick, () => {
  const forPrograms =
    /(?<!git merge )--[a-z]|`cockpit |\b(agents|limits|timeouts|web|cockpitAgent)\.[a-z{]|\{(taskId|runId|askId|worktree|next|detail)\}/;
  for (const [reason, template] of Object.entries(sentences)) {
    const words = rewordings[reason as keyof typeof sentences];
    for (const wording of typeof words === "string" ? [template, words] : words) {
      expect(wording, reason).not.toMatch(forPrograms);
      expect(namesIn(template), reason).toEqual(expect.arrayContaining(namesIn(wording)));
    }
  }
  for (const wording of Object.values(codes).flat()) expect(wording).not.toMatch(forPrograms);
});

test("stored English is worded, and another program's words stay as they are", quick, async () => {
  const stored =
    "Codex exited with status 3.\nError: no `such` thing. Bye\nTo go on, run `cockpit task resume 3f2a9c1e`.";
  expect(wordText(stored, tasks).text).toBe(
    "Codex exited with status 3.\nError: no `such` thing. Bye\nResume the task to go on.",
  );
  await speak("ja");
  const worded = {
    [stored]:
      "Codex は終了コード 3 で終了しました。\nError: no `such` thing. Bye\n続けるにはタスクを再開してください。",
    "Approval mode set to full-access by task 3f2a9c1e.":
      "タスク「Shop」が承認モードを「フルアクセス」に変更しました。",
    "It did not run. The folder /a/1. b does not exist. Restore it, then try again.":
      "実行されませんでした。フォルダ /a/1. b は存在しません。元に戻してから、やり直してください。",
    "The worktree's teardown command exited with status 1.":
      "ワークツリーの後片付けコマンドは終了コード 1 で終了しました。",
    "Not committed: a (1).bin (untracked and over 50 MB); b (a repository of its own).":
      "コミットしていないもの: a (1).bin (git 管理外で 50 MB を超えるもの); b (別のリポジトリ)",
    "A sentence that no release knows. See `cockpit doctor`.":
      "A sentence that no release knows. See `cockpit doctor`.",
  };
  for (const [text, expected] of Object.entries(worded)) expect(wordText(text, tasks).text).toBe(expected);
  const output = "a: b. c\n".repeat(100_000);
  expect(wordText(`${output}The turn was cancelled.`, tasks).text).toBe(`${output}ターンはキャンセルされました。`);
});

test("a refusal keeps foreign words as its detail, and falls back on its code", quick, () => {
  const values = { operation: "push", worktree: "/home/a/.cockpit/worktrees/1", detail: "fatal: no route" };
  expect(wordRefusal(errorFor("git_failed", "git_command_failed", values), tasks)).toEqual({
    text: "`git push` failed.",
    detail: "fatal: no route",
  });
  const unknown = new CockpitError("invalid_argument", "--a and --b conflict.", {
    reason: "of_a_later_release" as never,
  });
  expect(wordRefusal(unknown, tasks)).toEqual({ text: codes.invalid_argument[0], detail: "--a and --b conflict." });
});

test("a schema's issue gives the reason, the field and the values", quick, () => {
  const input = z
    .object({
      count: z.int().min(1).max(9),
      cost: z.number().positive(),
      name: displayName,
      text: nonBlank,
      folders: z.array(path),
      mode: z.enum(["a", "b"]),
    })
    .partial();
  const cases: [object, string, string, object?][] = [
    [{ count: 0 }, "count", "below_minimum", { minimum: 1 }],
    [{ count: 10 }, "count", "above_maximum", { maximum: 9 }],
    [{ count: 1.5 }, "count", "not_whole"],
    [{ count: "x" }, "count", "not_a_number"],
    [{ cost: 0 }, "cost", "not_above", { minimum: 0 }],
    [{ name: "n".repeat(51) }, "name", "too_long", { maximum: 50 }],
    [{ text: " " }, "text", "required"],
    [{ folders: ["/a", "b"] }, "folders.1", "not_a_path"],
    [{ mode: "c" }, "mode", "not_a_choice", { choices: "a, b" }],
  ];
  expect.assertions(cases.length);
  for (const [given, field, reason, values] of cases) {
    try {
      checkInput(input, given, "task.create");
    } catch (error) {
      const sentence = expect.stringContaining("cockpit task create --help");
      expect(toFailure(error)).toEqual({ ok: false, code: "invalid_argument", error: sentence, field, reason, values });
    }
  }
});
