// Row 3, under load: a short `npm run chaos`, and proof that its checker can fail.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { findViolations } from "../../chaos/check.mjs";
import { repositoryRoot } from "../kit/machine.ts";

let run;
let record: string;

beforeAll(() => {
  const folder = mkdtempSync(join(tmpdir(), "cockpit-chaos-"));
  const path = join(folder, "record.json");
  const args = ["chaos/main.mjs", "--seed", "1", "--kills", "14", "--record", path];
  run = spawnSync(process.execPath, args, { cwd: repositoryRoot, encoding: "utf8" });
  expect(run.stderr).toBe("");
  record = readFileSync(path, "utf8");
  rmSync(folder, { recursive: true });
}, 300_000);

test("one kill at each point loses nothing and repeats nothing, with real agents among the stand-ins", () => {
  expect(run.status, run.stdout).toBe(0);
  expect(run.stdout).toContain("Kills: 14");
  expect(run.stdout, "no point and no agent was left out").not.toMatch(/^ +0 /m);
});

const without = (list: unknown[], value: unknown) => list.splice(list.indexOf(value), 1);

test.for<[string, (parts: any) => unknown, RegExp]>([
  ["a lost message", ({ evidence, job }) => without(evidence.received, job.number), /reached its agent 0 times/],
  ["a doubled message", ({ evidence, job }) => evidence.received.push(job.number), /reached its agent 2 times/],
  ["messages out of order", ({ evidence }) => evidence.received.reverse(), /out of order/],
  ["a false refusal", ({ account, job }) => account.refused.push(job.number), /refused, yet arrived/],
  ["a lost approval", ({ evidence, job }) => without(evidence.ran, job.number), /ran 0 times after approve/],
  ["a command run twice", ({ evidence, job }) => evidence.ran.push(job.number), /ran 2 times/],
  ["a denied command that ran", ({ job }) => Object.assign(job, { decision: "deny" }), /ran 1 times after deny/],
  ["a missing report", ({ task }) => task.reports.shift(), /its reports are/],
  ["a doubled report", ({ task }) => task.reports.unshift(task.reports[0]), /its reports are/],
  ["a lost task", ({ evidence, task }) => without(evidence.tasks, task.id), /not listed/],
  ["a doubled task", ({ evidence }) => evidence.tasks.push("feedbeef"), /no create answered/],
  ["a stray branch", ({ evidence }) => evidence.branches.push("feedbeef"), /branch of feedbeef is left/],
  ["a stray process", ({ evidence }) => evidence.processes.push(4242), /Process 4242 is left/],
  ["a stray folder", ({ evidence }) => evidence.folders.push("runs/x"), /runs\/x is left/],
])("the checker finds %s in a doctored record", ([, doctor, violation]) => {
  const { account, evidence } = JSON.parse(record);
  const isApproved = ({ decision }) => decision === "approve";
  const task = account.tasks.find(({ jobs }) => jobs.some(isApproved));
  doctor({ account, evidence, task, job: task.jobs.find(isApproved) });
  expect(findViolations(account, evidence).join("\n")).toMatch(violation);
});
