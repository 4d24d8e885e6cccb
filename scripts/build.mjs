// Bundles each program's own code into one file in dist/, so that it starts quickly and an upgrade cannot change half.
import { chmodSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { build } from "esbuild";
import { buildApp } from "./build-app.mjs";
import { librariesOnFirstUse, libraryEntryPoints, withoutZodLocales } from "./lean.mjs";
import { loadTypeScript } from "./load.mjs";
import { precompile } from "./precompile.mjs";

const root = join(import.meta.dirname, "..");
const outdir = join(root, "dist");
const { version, dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const entryPoints = {
  cockpit: "src/cli/main.ts",
  run: "src/cli/run.ts",
  mcp: "src/mcp/main.ts",
  daemon: "src/daemon/main.ts",
  keeper: "src/keeper/main.ts",
};

/** The entry points that Node is started with. The others are loaded by one of these. */
const programs = ["cockpit", "daemon", "keeper"];

/** A dynamic import of another entry point loads that bundle, and does not copy it. */
const separateBundles = {
  name: "separate-bundles",
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ path, resolveDir, kind }) => {
      const entry = Object.entries(entryPoints).find(([, source]) => join(root, source) === resolve(resolveDir, path));
      return entry && kind === "dynamic-import" ? { path: `./${entry[0]}.cjs`, external: true } : null;
    });
  },
};

const { buildManifest } = await loadTypeScript(join(root, "src/contract/manifest.ts"));

const release = { version, builtAt: Date.now() };

const bundle = (entryPoints, manifest, plugins = [separateBundles, librariesOnFirstUse, withoutZodLocales]) =>
  build({
    absWorkingDir: root,
    entryPoints,
    outdir,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    target: "node20",
    // CommonJS, because Node's ES module loader adds several milliseconds to each command.
    format: "cjs",
    // In Node 20, `{ ...some, more }` makes new hidden classes each time, which pile up in the daemon's old heap.
    supported: { "dynamic-import": false, "object-rest-spread": !entryPoints.daemon },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: "eof",
    external: Object.keys(dependencies),
    define: { BUILT_MANIFEST: JSON.stringify(manifest) },
    plugins,
    write: false,
  });

/** The common path leaves help and refusals to the full bundle, so it carries none of their text. */
const withoutHelp = (key, value) => (["summary", "example", "description", "value"].includes(key) ? undefined : value);

const { cockpit, ...others } = entryPoints;
const commands = buildManifest();
const groupOf = ({ name }) => name.split(".")[0];
const byGroup = (replacer) =>
  [...new Set(commands.map(groupOf))].map((group) => [
    group,
    JSON.stringify(
      commands.filter((command) => groupOf(command) === group),
      replacer,
    ),
  ]);
const results = await Promise.all([
  bundle({ cockpit }, byGroup(withoutHelp)),
  bundle(others, byGroup()),
  bundle(libraryEntryPoints, [], []),
]);
const outputFiles = results
  .flatMap((result) => result.outputFiles)
  .flatMap((file) => (programs.includes(basename(file.path, ".cjs")) ? precompile(file, release) : file));

await buildApp(join(root, "src/web"), join(outdir, "web"));

mkdirSync(outdir, { recursive: true });
// A daemon may be running from this folder. The command goes last, as it is what tells an older daemon to leave.
const isCommand = ({ path }) => Number(path.endsWith("cockpit.cjs"));
for (const { path, contents } of outputFiles.sort((one, other) => isCommand(one) - isCommand(other))) {
  writeFileSync(`${path}.new`, contents);
  chmodSync(`${path}.new`, 0o755);
  renameSync(`${path}.new`, path);
}
