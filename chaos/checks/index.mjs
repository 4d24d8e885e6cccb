// Holds what Cockpit told a user against what happened. Each part of a story's record has its check.
import { checkKept, checkRewinds } from "./files.mjs";
import { checkFleet } from "./fleets.mjs";
import { checkHooks } from "./hooks.mjs";
import { checkLandings, checkVerifications } from "./landings.mjs";
import { checkMessages } from "./messages.mjs";
import { checkParked } from "./parking.mjs";
import { checkSchedule } from "./schedules.mjs";
import { checkCommand, checkShell } from "./terminals.mjs";

const checks = {
  tasks: checkMessages,
  kept: checkKept,
  rewinds: checkRewinds,
  parked: checkParked,
  shell: checkShell,
  command: checkCommand,
  verifications: checkVerifications,
  landed: checkLandings,
  fleet: checkFleet,
  hooks: checkHooks,
  schedule: checkSchedule,
  leftovers: ({ leftovers }) => leftovers.map((leftover) => `left over: ${leftover}`),
  complaints: ({ complaints }) => (complaints.length > 0 ? [`the daemon logged: ${complaints.join("\n")}`] : []),
};

export const findViolations = (record) =>
  Object.entries(checks).flatMap(([part, check]) => (part in record ? [...check(record)] : []));
