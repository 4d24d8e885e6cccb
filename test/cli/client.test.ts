// The typed client, in a program of its own. `test/release/package.test.ts` installs it.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { isMethod, methodPathOf } from "../../src/client/methods.ts";
import { buildManifest } from "../../src/contract/manifest.ts";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect, steps } from "../kit/index.ts";
import { repositoryRoot } from "../kit/machine.ts";
import { lacksSsh, test } from "../remote/far-machine.ts";

const client = join(repositoryRoot, "dist", "client.cjs");

const node = (cockpit: Cockpit, ...args: string[]) =>
  promisify(execFile)(process.execPath, args, { cwd: cockpit.work, env: cockpit.environment });

/** What the program returns, once it has ended by itself. */
async function run(cockpit: Cockpit, program: string) {
  const source = `import { connect, CockpitError } from "${client}";
    const codeOf = (call) => call.catch((error) => (error instanceof CockpitError ? error.code : error.name));
    console.log(JSON.stringify(await (async () => { ${program} })()));`;
  return JSON.parse((await node(cockpit, "--input-type=module", "-e", source)).stdout);
}

test("a client reaches the home that it names, and throws errors with their code", {
  tags: "quick",
}, async ({ cockpit }) => {
  const program = `
    const cockpit = await connect({ home: "${cockpit.home}" });
    const { taskId, directory, report } = await cockpit.task.run({
      instruction: '[{"say":"7"}]', agentType: "stand-in", directory: ".", outputSchema: { type: "integer" },
    });
    const { reports } = await cockpit.task.wait({ taskId, results: true });
    const { length } = (await cockpit.task.send({ taskId, text: "é".repeat(500000), wait: true })).report.message;
    const codes = [];
    for (const call of [cockpit.task.retryStart, cockpit.task.approve, cockpit.ask.list]) codes.push(await codeOf(call({ taskId })));
    await Promise.all([cockpit.task.list(), cockpit.task.list()]);
    return { directory, outputs: [report.output, reports[0].output], codes, length, ask: typeof cockpit.ask };`;
  expect(await run(cockpit.with({ env: { COCKPIT_HOME: join(cockpit.work, "other") } }), program)).toEqual({
    directory: cockpit.work,
    outputs: [7, 7],
    codes: ["invalid_task_state", "no_pending_request", "invalid_argument"],
    length: 500_006,
    ask: "function",
  });
});

test("events go on after the daemon is killed, and closing ends them and every call", async ({ cockpit }) => {
  const { taskId } = await cockpit.create(steps({ hang: 1 }), { name: "Before" });
  const program = `
    const cockpit = await connect();
    const taskId = "${taskId}";
    const aborted = await codeOf(cockpit.task.send({ taskId, text: "More", wait: true }, { signal: AbortSignal.timeout(50) }));
    const waiting = codeOf(cockpit.task.wait({ taskId }));
    const names = new Set();
    for await (const { task } of cockpit.events()) {
      const isFirst = names.size === 0;
      names.add(task.name);
      if (task.name === "After") await cockpit.close();
      if (!isFirst) continue;
      process.kill(${cockpit.daemonPid}, "SIGKILL");
      await cockpit.task.rename({ taskId, name: "After" });
    }
    return [aborted, [...names], await waiting, await codeOf(cockpit.task.list())];`;
  const closed = "cockpit_unreachable";
  expect(await run(cockpit, program)).toEqual(["TimeoutError", ["Before", "After"], closed, closed]);
  expect(await cockpit.task("get", taskId)).toMatchObject({ status: "running" });
});

test.skipIf(lacksSsh)("a client works on another machine", async ({ cockpit, far }) => {
  const program = `
    const cockpit = await connect({ host: "far" });
    const { report } = await cockpit.task.run({ command: "pwd", directory: "${far.cockpit.work}" });
    const relative = await codeOf(cockpit.task.run({ command: "pwd", directory: "." }));
    await cockpit.close();
    return [report.message, relative];`;
  expect(await run(cockpit, program)).toEqual([far.cockpit.work, "invalid_argument"]);
  cockpit.file("list.json", '{"type":"array"}');
  const given = { host: "far", agentType: "stand-in", instruction: steps({ say: "[]" }), outputSchema: "list.json" };
  expect((await cockpit.task("run", given)).report.output).toEqual([]);
  expect(await cockpit.ok("hosts", "add", "there", "far")).toMatchObject({ name: "there" });
  expect(await cockpit.task("list", "--all-hosts", "--brief")).toEqual([
    { ...(await far.cockpit.task("list", "--brief"))[0], host: "there" },
  ]);
});

test("the declarations agree with the table of operations", async ({ cockpit }) => {
  const claims = buildManifest()
    .filter(isMethod)
    .map((command, index) => {
      const method = `Cockpit${methodPathOf(command)
        .map((word) => `["${word}"]`)
        .join("")}`;
      const name = `"${command.name}"`;
      return `type Out${index} = Awaited<ReturnType<${method}>>; type In${index} = NonNullable<Parameters<${method}>[0]>;
        export type Claim${index} = [Fits<Out${index}, Output<${name}>>, Fits<Output<${name}>, Out${index}>,
          Fits<In${index}, Input<${name}>>, Fits<Input<${name}>, In${index}>];`;
    });
  cockpit.file(
    "claims.ts",
    `import type { Cockpit } from "${client}";
    import type { Input, Output } from "${repositoryRoot}/src/contract/operations/index.ts";
    type Fits<Given extends Wanted, Wanted> = Given;
    ${claims.join("\n")}`,
  );
  const compilerOptions = { typeRoots: [join(repositoryRoot, "node_modules/@types")] };
  const config = { extends: join(repositoryRoot, "tsconfig.json"), compilerOptions, include: ["claims.ts"] };
  cockpit.file("tsconfig.json", JSON.stringify(config));
  const checked = await node(cockpit, join(repositoryRoot, "node_modules/.bin/tsc")).catch((error) => error);
  expect([checked.stdout, checked.code]).toEqual(["", undefined]);
});
