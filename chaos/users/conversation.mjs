// Sends and queues messages, approves, denies and cancels. Each approved command writes a file.
import { mkdirSync } from "node:fs";
import { filesIn } from "../evidence.mjs";
import { Task } from "./task.mjs";

function anyPlace(user) {
  const kind = user.dice.pick(["temporary", "given", "worktree", "worktree"]);
  if (kind === "worktree") return { directory: user.makeRepository(), worktree: true };
  mkdirSync(user.path("given"));
  return kind === "given" ? { directory: user.path("given") } : {};
}

export async function converse(user) {
  const { dice } = user;
  const anyKind = () => dice.pick(["say", "run", "run", "hang"]);
  const task = await Task.create(user, anyKind(), anyPlace(user));
  // A real agent is slow to start, so its tasks are longer.
  const rounds = user.agent === "stand-in" ? 1 + dice.below(3) : 4 + dice.below(8);
  for (let round = 0; round < rounds && (round === 0 || !user.world.isOver); round++) {
    const first = round === 0 ? task.told.jobs[0] : await task.send(anyKind());
    // A cancel would hold the queue, so only a job that is not cancelled has another sent behind it.
    const behind = first.kind !== "hang" && dice.below(2) === 0 && (await task.send("say"));
    await task.finish(first, ["approve", "approve", "deny", ...(behind ? [] : ["cancel"])]);
    if (behind) await task.finish(behind);
  }
  const { rescueRef } = await task.complete();
  if (rescueRef) user.count("rescue refs");
  return { ...user.evidence(), kept: rescueRef ? user.filesAt(rescueRef) : filesIn(task.directory) };
}
