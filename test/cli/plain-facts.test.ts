// What a person is told must be whole and true.
import { formatCost } from "../../src/contract/outcomes.ts";
import { shopWith } from "../finishing/kit.ts";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect, test } from "../kit/index.ts";
import { openTerminal } from "../kit/terminal.ts";
import { lacksSandbox } from "../sandbox/kit.ts";

async function printed(cockpit: Cockpit, ...words: string[]) {
  const terminal = await openTerminal(cockpit, words, undefined, { columns: 240, rows: 50 });
  await terminal.exited;
  return terminal.text();
}

test("dollars are whole cents, and a smaller amount does not read as free", () => {
  const amounts = [0, 0.00000042, 0.001, 0.00456, 0.01, 1.239, 1500];
  expect(amounts.map(formatCost)).toEqual(["$0.00", "$0.00000042", "$0.001", "$0.0046", "$0.01", "$1.24", "$1500.00"]);
});

test("a renamed file is one uncommitted file", async ({ cockpit: plain }) => {
  const { cockpit, work } = shopWith(plain);
  const script = "mv README.md INTRO.md; echo new > new.txt";
  const ids = [(await work(script)).id, (await work(script, { worktree: false })).id];
  expect((await cockpit.task("status", ...ids)).tasks).toMatchObject([{ uncommitted: 2 }, { uncommitted: 2 }]);
});

test("--all-hosts lists this machine's worktree tasks under their repository", async ({ cockpit }) => {
  const directory = cockpit.repository();
  const { id } = await cockpit.run("Hi", { directory, worktree: true });
  expect(await printed(cockpit, "ls", "--all-hosts", "--directory", directory)).toContain(id);
});

test("a fork in a worktree is not said to work in a temporary folder", async ({ cockpit }) => {
  const { id } = await cockpit.run("Hi", { directory: cockpit.repository(), worktree: true });
  const fork = ["run", "Again", "-a", "stand-in", "--fork-from", id];
  expect(await printed(cockpit, ...fork)).toContain("temporary folder");
  expect(await printed(cockpit, ...fork, "--at-turn", "1")).toMatch(/^(?!.*temporary folder).*ended, not verified/s);
});

test("`send --wait` says why its message cannot go yet", async ({ cockpit }) => {
  const { id } = await cockpit.run("Spend", { maxTokens: 5 });
  const { warning } = await cockpit.task("send", id, { text: "One" });
  const text = await printed(cockpit, "send", id, "--text", "Two", "--wait", "--timeout", "0");
  expect(text.split("\n")[0]).toBe(warning);
});

test.skipIf(lacksSandbox)("`task get` names all that a sandbox may reach", async ({ cockpit }) => {
  const { id } = await cockpit.run("Hi", { sandbox: true, allowHost: "example.com", directory: cockpit.repository() });
  expect(await printed(cockpit, "get", id)).toContain(
    "may reach its model, example.com, any host in the setting sandbox.allowedHosts",
  );
});
