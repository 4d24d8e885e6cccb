// Compiles a program at build time, which saves a third of the daemon's start and of a command's own time.
import { basename } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

/** V8 checks only its own version, and may crash on what another system or another build of Node compiled. */
const engine = () => [process.platform, process.arch, ...Object.values(process.versions)].join();

/** Without this, only the outermost code would be compiled, and each function again when it is first called. */
function compileWhole(source, filename) {
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

const starterFor = (name, release) => `#!/usr/bin/env node
// Runs ${name}: its source, a NUL, and V8's compiled form, which only the Node that built it uses.
globalThis.BUILT_RELEASE = { version: "${release.version}", builtAt: ${release.builtAt} };
const filename = __dirname + "/${name}";
const bytes = require("node:fs").readFileSync(filename);
const end = bytes.indexOf(0);
const cachedData = (${engine})() === ${JSON.stringify(engine())} ? bytes.subarray(end + 1) : undefined;
const script = new (require("node:vm").Script)(bytes.toString("utf8", 0, end), { filename, cachedData });
script.runInThisContext()(require, module, __dirname);
`;

/**
 * From a bundle to two files: its code, and a small starter at the bundle's own path. The source and its compiled form
 * share a file, as V8 would run one build's compiled form for another's source of the same length.
 */
export function precompile({ path, text }, release) {
  const codePath = path.replace(/\.cjs$/, ".code");
  const name = basename(codePath);
  const source = `(function (require, module, __dirname) {${text}\n})`;
  if (source.includes("\0")) throw new Error(`${path} holds a NUL, which would be taken for its end`);
  return [
    { path: codePath, contents: Buffer.concat([Buffer.from(`${source}\0`), compileWhole(source, name)]) },
    { path, contents: starterFor(name, release) },
  ];
}
