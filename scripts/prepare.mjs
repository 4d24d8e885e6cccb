import { existsSync } from "node:fs";
import { join } from "node:path";
import { ensureAgents, ensureBuilt, ensureOtherAgents, markInstalled, root } from "./set-up.mjs";

// npm runs this at the end of its own install, which need not be done again.
const followsInstall = ["ci", "install"].includes(process.env.npm_command);
if (followsInstall && existsSync(join(root, "node_modules", "esbuild"))) markInstalled(root);

ensureBuilt();
if (process.argv.includes("--agents")) ensureAgents();
if (process.argv.includes("--other-agents")) ensureOtherAgents();
