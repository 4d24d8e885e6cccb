// File names as git and the disk know them.
import { lstatSync, type Stats } from "node:fs";

/** A path from the top of a checkout, with one character for each byte, as a name need not be UTF-8. */
export type RawPath = string;

export const shown = (path: RawPath): string => Buffer.from(path, "latin1").toString();

export const rawPathOf = (path: string): RawPath => Buffer.from(path).toString("latin1");

export const onDisk = (top: string, path: RawPath): Buffer => Buffer.from(`${rawPathOf(top)}/${path}`, "latin1");

/** Null if nothing can be seen there. */
export function entryAt(top: string, path: RawPath): Stats | null {
  try {
    return lstatSync(onDisk(top, path));
  } catch {
    return null;
  }
}

export const isFileOrLink = (entry: Stats | null): entry is Stats =>
  entry !== null && (entry.isFile() || entry.isSymbolicLink());

/** The folders above a path, outermost first. */
export const parentsOf = (path: RawPath): RawPath[] =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

/** Whether the set holds the path, or a folder above it. */
export const covers = (paths: Set<RawPath>, path: RawPath): boolean =>
  paths.has(path) || parentsOf(path).some((parent) => paths.has(parent));

/** In the C style that git reads. */
export const quotedForGit = (path: string): string => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export const joinedByNul = (entries: string[]): string => entries.map((entry) => `${entry}\0`).join("");

/** The path in an entry of `git ls-files` that also gives its mode and object. */
export const pathOfEntry = (entry: string): RawPath => entry.slice(entry.indexOf("\t") + 1);

export const splitAtNul = (output: string): string[] => output.split("\0").slice(0, -1);

const NAMED_PATHS = 10;

/** The first few paths and a count of the rest, for a message. */
export function listed(paths: RawPath[]): string {
  const rest = paths.length - NAMED_PATHS;
  return paths.slice(0, NAMED_PATHS).map(shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
