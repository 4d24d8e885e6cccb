// What can be done with accounts before any agent runs. test/real/accounts.test.ts has the rest.
import { existsSync } from "node:fs";
import { expect, test } from "../kit/index.ts";

test("an account keeps its folder when renamed, and loses it when removed", { tags: "quick" }, async ({ cockpit }) => {
  const agentType = "codex";
  const { directory } = await cockpit.ok("accounts", "create", "work", { agentType });
  expect((await cockpit.refusal("accounts", "create", "work", { agentType })).error).toContain("is taken");
  expect((await cockpit.refusal("accounts", "default", "play", { agentType })).code).toBe("account_not_found");
  await cockpit.ok("accounts", "default", "work", { agentType });
  await cockpit.ok("accounts", "rename", "work", { name: "client", agentType });
  expect(await cockpit.ok("accounts", "list")).toContainEqual(expect.objectContaining({ name: "client", directory }));
  expect(await cockpit.ok("accounts", "default", { agentType })).toEqual({ agentType, account: "client" });
  expect(existsSync(directory)).toBe(true);
  await cockpit.ok("accounts", "remove", "client", { agentType, confirm: true });
  expect(existsSync(directory)).toBe(false);
  expect((await cockpit.ok("accounts", "default", { agentType })).account).toBe("auto");
});
