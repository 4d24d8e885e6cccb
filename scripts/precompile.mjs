// Compiles a program at build time, which saves a third of the daemon's start and of a command's own time.
import { basename } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

/** Names this build of Node. V8 checks only its own version, and may crash on code that another build compiled. */
const engine = () => [process.platform, process.arch, ...Object.values(process.versions)].join();

/** By default V8 compiles only the outermost code, and leaves each function until it is first called. */
function compileWhole(source, filename) {
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

const starterFor = (name, release) => `#!/usr/bin/env node
// Runs ${name}, which holds the source, a NUL, and V8's compiled form. Only the Node that built it uses that form.
globalThis.BUILT_RELEASE = { version: "${release.version}", builtAt: ${release.builtAt} };
const bytes = require("node:fs").readFileSync(__dirname + "/${name}");
const end = bytes.indexOf(0);
const cachedData = (${engine})() === ${JSON.stringify(engine())} ? bytes.subarray(end + 1) : undefined;
const script = new (require("node:vm").Script)(bytes.toString("utf8", 0, end), { filename: "${name}", cachedData });
script.runInThisContext()(require, module, __dirname);
`;

/** The bundler puts these around a program, for the starter to call. That way its source map accounts for them. */
export const wrapper = { banner: { js: "(function (require, module, __dirname) {" }, footer: { js: "})" } };

/**
 * Turns a wrapped bundle into two files: its code, and a small starter at the bundle's own path. The source and its
 * compiled form share one file so that they cannot be mixed up: V8 accepts a compiled form for any source of that length.
 */
export function precompile({ path, text }, release) {
  const codePath = path.replace(/\.cjs$/, ".code");
  const name = basename(codePath);
  if (text.includes("\0")) throw new Error(`${path} holds a NUL, which would be taken for its end`);
  return [
    { path: codePath, contents: Buffer.concat([Buffer.from(`${text}\0`), compileWhole(text, name)]) },
    { path, contents: starterFor(name, release) },
  ];
}
