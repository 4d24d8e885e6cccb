// Ports, the dev server and the teardown of a worktree.
import { existsSync } from "node:fs";
import { expect, isAlive, test } from "../kit/index.ts";
import { shopWith } from "./kit.ts";

const sayPort = (who: string) => `echo ${who} $COCKPIT_PORT >> "$NOTES/runs"`;

test("each worktree has its own ports, in all its commands, and is torn down once", async ({ cockpit: plain }) => {
  const recipe = {
    setup: sayPort("setup"),
    verify: sayPort("verify"),
    teardown: `${sayPort("teardown")}; echo Stuck; false`,
  };
  const { cockpit, work, runs } = shopWith(plain, recipe);
  const { id, port, directory } = await work(`${sayPort("agent")}; touch a`);
  const { warning, rescueRef } = await cockpit.task("complete", id);
  await cockpit.task("complete", id);
  expect(runs()).toEqual(["setup", "agent", "verify", "teardown"].map((who) => `${who} ${port}`));
  expect([warning, rescueRef, existsSync(directory)]).toEqual([
    expect.stringMatching(/teardown.*Stuck/),
    expect.any(String),
    false,
  ]);
  await cockpit.task("resume", id);
  expect(Math.abs((await work("true")).port - port)).toBeGreaterThanOrEqual(10);
});

test("serve starts the recipe's server once, and it ends with its task", async ({ cockpit: plain }) => {
  const server =
    "require('http').createServer((_, reply) => reply.end(String(process.pid))).listen(process.env.COCKPIT_PORT, 'localhost')";
  const { cockpit, work } = shopWith(plain, { run: "exec node server.cjs" }, { "server.cjs": server });
  const { id, directory } = await work("true");
  async function serve() {
    const { url } = await cockpit.task("serve", id);
    const read = () =>
      fetch(url, { headers: { connection: "close" } }).then(
        (reply) => reply.text(),
        () => "",
      );
    await expect.poll(read).toMatch(/^\d+$/);
    return Number(await read());
  }
  const first = await serve();
  expect(await serve()).toBe(first);
  expect(await cockpit.task("serve", id, { stop: true })).toMatchObject({ url: null, serverTaskId: null });
  expect(isAlive(first)).toBe(false);
  const second = await serve();
  await cockpit.task("complete", id);
  expect([isAlive(second), existsSync(directory), await cockpit.task("list")]).toEqual([false, false, []]);
  expect((await cockpit.refusal("task", "serve", (await cockpit.run("Hi")).id)).error).toContain("worktree.json");
});
