// `npm start -- ARGUMENTS` is `cockpit ARGUMENTS`, from a checkout.
import { join } from "node:path";
import { ensureBuilt, root } from "./set-up.mjs";

ensureBuilt();

// Undo what npm did to the folder and environment, as tasks start with both.
process.chdir(process.env.INIT_CWD ?? ".");
process.env.PATH = process.env.PATH.replace(/^.*?\/node-gyp-bin:/, "");
for (const name of Object.keys(process.env)) if (/^(npm_|INIT_CWD$)/.test(name)) delete process.env[name];

await import(join(root, "dist", "cockpit.cjs"));
