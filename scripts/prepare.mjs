import { ensureAgents, ensureBuilt } from "./set-up.mjs";

ensureBuilt();
if (process.argv.includes("--agents")) ensureAgents();
