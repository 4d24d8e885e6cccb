// The typed client that the package exports, and its declarations.
import { join } from "node:path";
import { build } from "esbuild";
import { loadTypeScript } from "./load.mjs";

/** Returns its files, without writing them. It finds the daemon beside itself, so it must go into `outdir`. */
export async function buildClient(outdir, release, manifest) {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "../src/client/library/index.ts")],
    outfile: join(outdir, "client.cjs"),
    bundle: true,
    platform: "node",
    target: "node20",
    // Both `import` and `require` can load CommonJS.
    format: "cjs",
    define: { BUILT_RELEASE: JSON.stringify(release), BUILT_MANIFEST: JSON.stringify(manifest) },
    write: false,
  });
  const { clientTypes } = await loadTypeScript(join(import.meta.dirname, "client-types.ts"));
  return [...outputFiles, { path: join(outdir, "client.d.cts"), contents: `${clientTypes()}\n` }];
}
