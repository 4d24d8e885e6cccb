// One turn in a repository, through Cockpit and with the plain agent.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { reportRatio, turnAbout } from "./kit.mjs";
import { withRealAgents } from "./real-agents.mjs";

const ROUNDS = 21;
const FILES = 100;
const ANSWER = "The scripted answer.";
const PLAIN = [
  { agentType: "claude", flag: "-p", target: 1.85 },
  { agentType: "codex", flag: "exec", target: 2 },
];

async function measure({ cockpit, model, run }) {
  for (let index = 0; index < FILES; index++) writeFileSync(join(cockpit.directory, `${index}.txt`), `${index}\n`);
  for (const args of [["init"], ["add", "--all"], ["commit", "-m", "First"]]) cockpit.execute("git", ...args);
  model.always(() => ({ text: ANSWER }));
  cockpit.command("daemon", "start");

  function requireAnswer(output) {
    if (!output.includes(ANSWER)) throw new Error(`The turn did not give the model's answer: ${output}`);
  }
  async function closeTask(output) {
    requireAnswer(output);
    const { taskId } = JSON.parse(output).data;
    const { warning } = await cockpit.call("task.diff", { taskId, turn: 1 });
    if (warning) throw new Error(`The turn has no checkpoints: ${warning}`);
    await cockpit.call("task.complete", { taskId });
  }
  for (const { agentType, flag, target } of PLAIN) {
    const words = ["task", "run", "--agent-type", agentType, "--directory", ".", "--instruction", "Hello"];
    const contenders = [
      { run: () => run("cockpit", ...words), after: closeTask },
      { run: () => run(agentType, flag, "Hello"), after: requireAnswer },
    ];
    reportRatio(`task run, against ${agentType} ${flag}`, await turnAbout(contenders, ROUNDS), target);
  }
}

export default () => withRealAgents(measure);
