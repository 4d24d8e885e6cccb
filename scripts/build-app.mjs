// Builds the web app, with a compressed copy of each text file beside it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "vite";

const WORKER = "service-worker";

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
  for (const name of readdirSync(outDir, { recursive: true }).filter((path) => /\.(js|css)$/.test(path))) {
    writeFileSync(join(outDir, `${name}.gz`), gzipSync(readFileSync(join(outDir, name)), { level: 9 }));
  }
}
