// Installs and builds only what is missing or stale. It uses nothing but Node, as it runs on a fresh clone.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  copyFileSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const root = join(import.meta.dirname, "..");

/** Progress goes to stderr, because stdout may be a command's JSON. */
const run = (program, args, options) => execFileSync(program, args, { stdio: ["ignore", 2, 2], ...options });

const stampIn = (folder) => join(folder, "node_modules", ".installed-lock");
const hashOfLock = (folder) =>
  createHash("sha256")
    .update(readFileSync(join(folder, "package-lock.json")))
    .digest("hex");

export const markInstalled = (folder) => writeFileSync(stampIn(folder), hashOfLock(folder));

function install(folder, verb, afterwards = () => {}) {
  if (existsSync(stampIn(folder)) && readFileSync(stampIn(folder), "utf8") === hashOfLock(folder)) return;
  // Inside `npm install -g`, npm would otherwise pass that mode on.
  const here = ["--global=false", "--prefix", folder];
  run("npm", [...verb, ...here, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=warn"], {
    cwd: folder,
  });
  afterwards();
  markInstalled(folder);
}

export const ensureInstalled = () => install(root, ["ci"]);

/** The agents' own install steps run with a scratch home and nothing of this user's environment. */
function installAgents(name, finish) {
  const folder = join(root, "test", name);
  // Not `npm ci`, which refuses a lock that lacks some other platform's optional binary. The versions are still pinned.
  install(folder, ["install", "--no-save"], () => {
    const home = mkdtempSync(join(tmpdir(), "cockpit-install-"));
    const modules = join(folder, "node_modules");
    const node = (...args) =>
      run(process.execPath, args, { cwd: modules, env: { HOME: home, TMPDIR: home, PATH: "/usr/bin:/bin" } });
    finish({ node, home, modules });
    rmSync(home, { recursive: true });
  });
}

/** Claude Code and Codex. */
export const ensureAgents = () => installAgents("agents", ({ node }) => node("@anthropic-ai/claude-code/install.cjs"));

export const ensureOtherAgents = () =>
  installAgents("other-agents", ({ node, home, modules }) => {
    node("opencode-ai/postinstall.mjs");
    // Grok unpacks itself into each new home. Doing that once spares every test 150 MB.
    node("@xai-official/grok/bin/grok", "--version");
    rmSync(join(modules, ".bin/grok"));
    copyFileSync(join(home, ".grok/bin/grok"), join(modules, ".bin/grok"));
  });

export function ensureBuilt() {
  ensureInstalled();
  const filesIn = (folder) => readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path));
  const inputs = [...filesIn("src"), ...filesIn("scripts"), "package.json", "package-lock.json"];
  const builtAt = statSync(join(root, "dist", "cockpit.cjs"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (inputs.some((path) => statSync(join(root, path)).mtimeMs > builtAt)) {
    run(process.execPath, [join(root, "scripts", "build.mjs")]);
  }
}
