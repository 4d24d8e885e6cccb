// Whether this system can load the PTY library, which is built only for glibc. With musl it may crash the process.
import { readProc } from "./process-table.ts";

let usesMusl: boolean | undefined;

export function hasTerminals(): boolean {
  // A machine with glibc may have musl installed too, so this asks which of them Node has loaded.
  usesMusl ??= /\/(ld-musl-|libc\.musl-)/.test(readProc("self/maps"));
  return !usesMusl;
}
