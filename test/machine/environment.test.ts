// A task behaves as if its user had started it just now, whatever started the daemon and whatever has changed since.
import { once } from "node:events";
import { mkdirSync, rmSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { getPriority } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { serveTls } from "../app/tls.ts";
import { expect, lacks, steps, test } from "../kit/index.ts";
import { lacksSsh, test as withFarMachine } from "../remote/far-machine.ts";
import { after, callBare, checkNamed, withoutRealAgents } from "./kit.ts";

const shells = {
  bash: { file: ".bashrc", guard: "case $- in *i*) ;; *) return ;; esac", path: 'export PATH="$HOME/tools:$PATH"' },
  zsh: { file: ".zshrc", guard: "", path: 'export PATH="$HOME/tools:$PATH"' },
  fish: {
    file: ".config/fish/config.fish",
    guard: "status is-interactive; or exit",
    path: "set -x PATH $HOME/tools $PATH",
  },
};

function setUpShell(cockpit, name: keyof typeof shells, { before = "", afterwards = "" } = {}) {
  const { file, guard, path } = shells[name];
  cockpit.file("../user/tools/own-tool", "#!/bin/sh\necho found\n", 0o755);
  cockpit.file(`../user/${file}`, [guard, before, path, afterwards, ""].join("\n"));
  // Fish would otherwise read the whole manual in the background, for its completions.
  mkdirSync(join(cockpit.machine.user, ".local/share/fish/generated_completions"), { recursive: true });
  return cockpit.with({ env: { SHELL: name } }).ok("daemon", "start");
}

/** What a command prints in a task from the app. Its agent is no shell that would read the start-up files itself. */
async function printedBy(cockpit, command: string) {
  const input = { agentType: "stand-in", instruction: steps({ shell: command }) };
  const { data, error } = await callBare(cockpit, "task.create", input);
  return error ?? (await cockpit.reportAfter(data.taskId, 0)).message.trim();
}

for (const name of ["bash", "zsh", "fish"] as const) {
  test.skipIf(lacks(name))(`${name}'s interactive PATH is found, whatever it prints or asks`, async ({ cockpit }) => {
    const before = "printf 'Welcome\\0{}\\0'; head -c 9000000 /dev/zero; read answer; sh -c 'read answer </dev/tty'";
    await setUpShell(cockpit, name, { before });
    expect(await printedBy(cockpit, "own-tool")).toBe("found");
  });
}

for (const name of ["bash", "zsh", "fish"] as const) {
  test.skipIf(lacks(name)).concurrent(`${name}'s is also found if it then hangs`, async ({ cockpit, expect }) => {
    withoutRealAgents(cockpit);
    cockpit.configure({ "agents.stand-in.enabled": true });
    await setUpShell(cockpit, name, { afterwards: "sleep 1000" });
    const [printed, doctor] = await Promise.all([printedBy(cockpit, "own-tool"), cockpit.ok("doctor")]);
    expect(printed).toBe("found");
    expect(checkNamed(doctor, "shell")).toMatchObject({ ok: false, detail: expect.stringContaining("hangs") });
  });
}

test("a .bashrc that ends the shell leaves the profile's settings, and the daemon's own PATH is not among them", async ({
  cockpit,
}) => {
  cockpit.file("../user/.bash_profile", "export FROM_PROFILE=yes\n");
  cockpit.file("../user/.bashrc", "exec false\n");
  await cockpit.with({ env: { PATH: "/first/starter:/usr/bin:/bin" } }).ok("daemon", "start");
  expect(await printedBy(cockpit, 'echo "$FROM_PROFILE $PATH"')).toMatch(/^yes (?!.*starter)/);
});

withFarMachine.skipIf(lacksSsh)("a task on another machine gets the PATH of its .bashrc", async ({ cockpit, far }) => {
  await setUpShell(far.cockpit, "bash");
  const flags = { host: "far", agentType: "stand-in", instruction: steps({ shell: "own-tool" }) };
  expect((await cockpit.task("run", flags)).report.message).toBe("found\n");
});

test("a schedule and a parked task follow an upgrade that moved a folder of their PATH", async ({ cockpit }) => {
  const install = (version: string) => {
    cockpit.file(`${version}/own-tool`, `#!/bin/sh\necho ${version} "$MINE" "\${SSH_AUTH_SOCK-none}"\n`, 0o755);
    return join(cockpit.work, version);
  };
  const [older, socket] = [install("v1"), cockpit.file("agent.sock", "")];
  const env = { PATH: `${older}:${cockpit.environment.PATH}`, SSH_AUTH_SOCK: socket, MINE: "kept" };
  const instruction = steps({ shell: "own-tool" });
  const { taskId, report } = await cockpit.with({ env }).run(instruction);
  expect(report.message).toBe(`v1 kept ${socket}\n`);
  const flags = { name: "Nightly", type: "cron", expression: "0 0 29 2 *", agentType: "stand-in", instruction };
  const { autorun } = await cockpit.with({ env }).ok("autorun", "create", flags);
  await cockpit.park(taskId);

  for (const path of [older, socket]) rmSync(path, { recursive: true });
  cockpit.file("../user/.bashrc", `export PATH="${install("v2")}:$PATH"\n`);
  expect((await cockpit.ask(taskId, instruction)).message).toBe("v2 kept none\n");
  await cockpit.ok("autorun", "run", autorun.id);
  const scheduled = (await cockpit.task("list")).find(({ id }) => id !== taskId);
  expect((await cockpit.reportAfter(scheduled.id, 0)).message).toBe("v2 kept none\n");
});

test("a task and its worktree get the caller's umask, and doctor names a limit that cannot be shed", {
  tags: "quick",
}, async ({ cockpit }) => {
  const directory = cockpit.repository();
  await after(cockpit, "umask 000; ulimit -n 200", "nice", "-n", "15").ok("daemon", "start");
  const task = await after(cockpit, "umask 027").task("run", {
    command: "umask; env | grep -c -e COCKPIT_UMASK -e COCKPIT_SEEN",
    directory,
    worktree: true,
  });
  expect(task.report.message).toMatch(/^0027\n0/);
  expect([".", "README.md"].map((name) => statSync(join(task.directory, name)).mode & 0o777)).toEqual([0o750, 0o640]);
  expect(await printedBy(cockpit, "umask")).toBe("0022");

  const { ok, detail } = checkNamed(await cockpit.ok("doctor"), "limits");
  expect([ok, detail]).toEqual([false, expect.stringMatching(/only 200 open files.*daemon restart/)]);
  // Only a privileged daemon can raise its own priority.
  expect(detail.includes("low priority")).toBe(getPriority(cockpit.daemonPid) > 0);
  await cockpit.ok("daemon", "restart");
  expect(checkNamed(await cockpit.ok("doctor"), "limits").detail).not.toContain("open files");
});

const CHOICE = JSON.stringify({ agentType: "stand-in", model: "large", effort: "high", reason: "It is hard." });

/** A proxy that sends everything to one port of this machine, and notes what it was asked for. */
async function startProxy(securePort: number, plainPort: number) {
  const asked: string[] = [];
  const server = createServer((incoming, response) => {
    const { method, url, headers } = incoming;
    asked.push(`${method} ${url}`);
    const passed = request({ host: "127.0.0.1", port: plainPort, method, path: new URL(url!).pathname, headers });
    incoming.pipe(passed.on("response", (answer) => answer.pipe(response)));
  });
  server.on("connect", ({ url, headers }, client) => {
    asked.push(`CONNECT ${url} ${atob(headers["proxy-authorization"]!.slice(6))}`);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(client, connect(securePort, "127.0.0.1"), client, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, asked, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test.skipIf(lacks("openssl"))(
  "Cockpit's own requests use the proxy and the certificates of the command, which the daemon never had",
  async ({ cockpit, model, onTestFinished }) => {
    const plainPort = Number(new URL(model.url).port);
    const tls = await serveTls(cockpit.work, "IP:0.0.0.0,DNS:models.example.test", (incoming, response) => {
      const { method, url, headers } = incoming;
      if (url!.startsWith("/moved")) return void response.writeHead(308, { location: url!.slice(6) }).end();
      const passed = request({ host: "127.0.0.1", port: plainPort, method, path: url, headers });
      incoming.pipe(passed.on("response", (answer) => answer.pipe(response)));
    });
    const proxy = await startProxy(tls.port, plainPort);
    onTestFinished(() => void proxy.server.close().closeAllConnections());
    withoutRealAgents(cockpit);
    await cockpit.ok("daemon", "start");
    const routeBy = async (baseUrl: string, env: object) => {
      cockpit.configure({ "agents.stand-in.enabled": true, "smartRouting.endpoint": { baseUrl, model: "chooser" } });
      model.says(CHOICE);
      const flags = { instruction: "Hi", smartRouting: true, directory: "." };
      const { reply } = await cockpit.with({ env: { ...env } }).exec("task", "create", flags);
      return [reply.error ?? "made", ...proxy.asked.splice(0)];
    };
    // This address is the machine's own, yet unlike loopback it is not exempt from a proxy.
    const [secure, plain] = [`0.0.0.0:${tls.port}`, `0.0.0.0:${plainPort}`];
    const untrusting = { HTTPS_PROXY: `http://me:p%40ss@${proxy.address}`, http_proxy: proxy.address };
    const env = { ...untrusting, NODE_EXTRA_CA_CERTS: tls.certificateFile };
    expect(await routeBy(`https://${secure}/v1`, env)).toEqual(["made", `CONNECT ${secure} me:p@ss`]);
    expect(await routeBy("https://models.example.test/v1", env)).toEqual([
      "made",
      "CONNECT models.example.test:443 me:p@ss",
    ]);
    expect(await routeBy(`http://${plain}/v1`, env)).toEqual(["made", `POST http://${plain}/v1/chat/completions`]);
    expect(await routeBy(`https://${secure}/moved/v1`, { ...env, NO_PROXY: "other, 0.0.0.0" })).toEqual(["made"]);
    expect((await routeBy(`https://${secure}/v1`, untrusting))[0]).toContain("self-signed certificate");
  },
);
