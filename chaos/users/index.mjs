// Who works during a run. Each lives through its story again and again.
import { converse } from "./conversation.mjs";
import { overCli } from "./faces.mjs";
import { runFleet } from "./fleet.mjs";
import { useHooks } from "./hooks.mjs";
import { land } from "./landing.mjs";
import { park } from "./parking.mjs";
import { rewind } from "./rewinding.mjs";
import { useSchedule } from "./schedules.mjs";
import { useTerminals } from "./terminal.mjs";

export const users = [
  { name: "claude", story: converse, agent: "claude", face: overCli },
  { name: "codex", story: converse, agent: "codex", face: overCli },
  { name: "stand-in", story: converse, face: overCli },
  { name: "parking", story: park },
  { name: "terminal", story: useTerminals },
  { name: "rewinding", story: rewind },
  { name: "landing", story: land },
  { name: "fleet", story: runFleet },
  { name: "hooks", story: useHooks },
  { name: "schedules", story: useSchedule },
];
