// Builds the web app, with compressed copies of each text file beside it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { brotliCompress, constants, gzipSync } from "node:zlib";
import { build } from "vite";

const WORKER = "service-worker";

/** Brotli is smaller, and gzip is for a browser that offers Brotli only over TLS. */
async function compress(path) {
  const text = readFileSync(path);
  writeFileSync(`${path}.gz`, gzipSync(text, { level: 9 }));
  writeFileSync(
    `${path}.br`,
    await promisify(brotliCompress)(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 10 } }),
  );
}

export async function buildApp(source, outDir) {
  // A test runner sets this to "test", which would give React's development build.
  process.env.NODE_ENV = "production";
  const shared = { root: source, configFile: false, logLevel: "warn" };
  // Libraries mark themselves "use client" for servers that render, and nothing here does.
  const rolldownOptions = { onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning) };
  await build({ ...shared, build: { outDir, emptyOutDir: true, chunkSizeWarningLimit: 1000, rolldownOptions } });
  // One classic script, as not every browser takes a service worker that imports.
  const lib = { entry: `worker/${WORKER}.ts`, formats: ["iife"], name: "worker", fileName: () => `${WORKER}.js` };
  await build({ ...shared, publicDir: false, build: { outDir, emptyOutDir: false, lib } });
  const texts = readdirSync(outDir, { recursive: true }).filter((path) => /\.(js|css)$/.test(path));
  await Promise.all(texts.map((name) => compress(join(outDir, name))));
}
