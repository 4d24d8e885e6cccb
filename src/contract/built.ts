import { join } from "node:path";
import type { Command } from "./manifest.ts";
import type { Release } from "./wire.ts";

// The build fills these in, so that the CLI starts without the schema library.
declare const BUILT_RELEASE: Release;
declare const BUILT_MANIFEST: string;

export const release: Release = BUILT_RELEASE;

export const loadCommands = (): Command[] => JSON.parse(BUILT_MANIFEST);

export const programPath = (name: "cockpit" | "daemon" | "keeper"): string => join(__dirname, `${name}.cjs`);
