// What Cockpit costs an agent in bytes, and a program in time.
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { AGENT, report, reportRatio, turnAbout, withCockpit } from "./kit.mjs";

const dist = join(import.meta.dirname, "..", "dist");
const program = join(dist, "cockpit.cjs");

/** These hold the task's own words, whose length Cockpit does not choose. Their names and quotes still count. */
const CONTENT = ["name", "message", "turnRequests", "verification", "output"];

const bytesBesideContent = (line) =>
  Buffer.byteLength(JSON.stringify(JSON.parse(line), (key, value) => (CONTENT.includes(key) ? "" : value)));

function measureAnswers({ node }) {
  const task = (...words) => node(program, "task", ...words);
  const start = ["--agent-type", AGENT, "--directory", ".", "--verify", "true", "--instruction"];
  const run = task("run", ...start, "Hello", "--brief");
  const { id } = JSON.parse(run).data;
  const answers = {
    run,
    list: task("list", "--brief"),
    get: task("get", id, "--brief"),
    wait: task("wait", id, "--brief"),
    "wait --results": task("wait", id, "--results", "--brief"),
    "send --wait": task("send", id, "--text", "Hello", "--wait", "--brief"),
    "send --wait, approval": task("send", id, "--text", '[{"ask":"make"}]', "--wait", "--brief"),
    approve: task("approve", id, "--brief"),
    create: task("create", ...start, "Hello", "--brief"),
  };
  for (const [name, line] of Object.entries(answers)) {
    report(`bytes of task ${name} --brief`, bytesBesideContent(line), { target: 300 });
  }
  report("bytes of task wait, in full", bytesBesideContent(task("wait", id)), {});
}

async function kilobytesOfTools({ environment: env }, set) {
  const client = new Client({ name: "bench", version: "1" });
  const args = [program, "mcp", "--tools", set];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env }));
  try {
    return Buffer.byteLength(JSON.stringify(await client.listTools())) / 1000;
  } finally {
    await client.close();
  }
}

async function measure(cockpit) {
  measureAnswers(cockpit);
  report("a task's MCP tool list", await kilobytesOfTools(cockpit, "tasks"), { target: 12, unit: "KB" });
  report("the whole MCP tool list", await kilobytesOfTools(cockpit, "all"), { unit: "KB" });

  const { connect } = await import(join(dist, "client.cjs"));
  const client = await connect({ home: cockpit.home });
  const { taskId } = cockpit.runTask();
  const times = await turnAbout([() => client.task.get({ taskId }), () => cockpit.node("-e", "0")]);
  reportRatio("task.get on the typed client", times, 0.1);
  await client.close();
}

export default () => withCockpit(measure);
