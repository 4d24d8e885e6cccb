// The typed client that the package exports, and its declarations.
import { join } from "node:path";
import { build } from "esbuild";
import { compile } from "json-schema-to-typescript";
import { loadTypeScript } from "./load.mjs";

/** Formatting would add seconds to each build. */
const TYPE_OPTIONS = { bannerComment: "", additionalProperties: false, ignoreMinAndMaxItems: true, format: false };

async function declarations() {
  const { client, schemas } = await loadTypeScript(join(import.meta.dirname, "client-types.ts"));
  const types = schemas.map(([name, schema]) => compile(schema, name, TYPE_OPTIONS));
  return [client, ...(await Promise.all(types))].join("\n");
}

/** Returns its files, without writing them. It finds the daemon beside itself, so it must go into `outdir`. */
export async function buildClient(outdir, release, manifest) {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "../src/client/library.ts")],
    outfile: join(outdir, "client.cjs"),
    bundle: true,
    platform: "node",
    target: "node20",
    // Both `import` and `require` can load CommonJS.
    format: "cjs",
    define: { BUILT_RELEASE: JSON.stringify(release), BUILT_MANIFEST: JSON.stringify(manifest) },
    write: false,
  });
  return [...outputFiles, { path: join(outdir, "client.d.cts"), contents: await declarations() }];
}
