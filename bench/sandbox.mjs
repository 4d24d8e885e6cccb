// What a sandbox adds to the start of a task.
import { AGENT, report, turnAbout, withCockpit } from "./kit.mjs";

const ROUNDS = 15;

async function measure(cockpit) {
  const { command } = cockpit;
  const check = command("doctor").checks.find(({ name }) => name === "sandbox");
  if (!check.ok) return console.log(`  Left out. ${check.detail}`);
  cockpit.execute("git", "init", "--quiet");
  const start = (...flags) => ({
    run: () =>
      command("task", "run", "--agent-type", AGENT, "--directory", ".", "--instruction", "Hi", "--check", ...flags),
    after: ({ taskId }) => command("task", "complete", taskId),
  });
  const [confined, plain] = await turnAbout([start("--sandbox"), start()], ROUNDS);
  report("task run, added by --sandbox", confined - plain, {
    target: 1000,
    unit: "ms",
    detail: `${confined.toFixed(1)} - ${plain.toFixed(1)} ms`,
  });
}

export default () => withCockpit(measure);
