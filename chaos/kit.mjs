// What the chaos run borrows from the tests and the product.
import { join } from "node:path";
import { loadTypeScript } from "../scripts/load.mjs";
import { root } from "../scripts/set-up.mjs";

process.chdir(root);
const load = (path) => loadTypeScript(join(root, path));

export const { cliPath, createMachine, standInCommand, writeFile } = await load("test/kit/machine.ts");
export const { Model } = await load("test/kit/model.ts");
export const { MARK_VARIABLE, SUPERVISOR_MARK } = await load("src/helpers/environment.ts");
