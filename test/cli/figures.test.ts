// Amounts and facts, as a person reads them.
import { formatCost } from "../../src/contract/outcomes.ts";
import { shopWith } from "../finishing/kit.ts";
import { expect, test } from "../kit/index.ts";
import { openTerminal } from "../kit/terminal.ts";
import { lacksSandbox } from "../sandbox/kit.ts";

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

test.skipIf(lacksSandbox)("`task get` names all that a sandbox may reach", async ({ cockpit }) => {
  const { id } = await cockpit.run("Hi", { sandbox: true, allowHost: "example.com", directory: cockpit.repository() });
  const terminal = await openTerminal(cockpit, ["get", id]);
  await terminal.exited;
  expect(terminal.text()).toContain("may reach its model, example.com, any host in the setting sandbox.allowedHosts");
});
