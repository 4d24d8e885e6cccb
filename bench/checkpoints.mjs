// What checkpoints and diffs cost in a large repository.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { report, reportRatio, turnAbout, withCockpit } from "./kit.mjs";
import { makeRepository, pathOf } from "./repository.mjs";

const CHANGED_FILES = 5;
const SMALL_TURNS = 100;
const ROUNDS = 21;

async function measure(cockpit) {
  cockpit.command("daemon", "start");
  const taskId = await cockpit.startTask();
  const turn = async () => {
    const { latestReportSeq } = await cockpit.call("task.get", { taskId, turns: 0 });
    await cockpit.call("task.send", { taskId, text: "Hello" });
    await cockpit.call("task.wait", { taskId, since: latestReportSeq });
  };
  // The folder is no repository yet, so these turns take no checkpoint.
  const [bareTurn] = await turnAbout([turn], ROUNDS);

  const git = makeRepository(cockpit);
  const change = (index) => appendFileSync(join(cockpit.directory, pathOf(index * 7)), "More\n");
  const changeFive = () => Array.from({ length: CHANGED_FILES }, (_unused, index) => change(index));
  const status = () => git("status", "--porcelain");
  const [fullTurn, baseline] = await turnAbout([{ before: changeFive, run: turn }, status], ROUNDS);
  reportRatio("a checkpoint, against git status", [(fullTurn - bareTurn) / 2, baseline], 2);
  const reader = await cockpit.startTask();
  changeFive();
  reportRatio("task diff", await turnAbout([() => cockpit.command("task", "diff", reader), status], ROUNDS), 2.2);

  const storedKilobytes = () => Number.parseInt(cockpit.execute("du", "-sk", join(cockpit.home, "checkpoints")), 10);
  await turn();
  const before = storedKilobytes();
  await turn();
  report("stored by a turn that changed nothing", storedKilobytes() - before, { target: 0, unit: "KB" });
  for (let index = 0; index < SMALL_TURNS; index++) {
    change(index);
    await turn();
  }
  report(`stored by ${SMALL_TURNS} turns of one small file`, (storedKilobytes() - before) / 1024, {
    target: 10,
    unit: "MB",
  });
}

export default () => withCockpit(measure);
