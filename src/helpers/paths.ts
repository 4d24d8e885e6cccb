import { join, resolve } from "node:path";

// Loaded only if need be, as most commands have HOME.
const homedir = (): string => process.env.HOME || require("node:os").homedir();

export const absolutePath = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, homedir));

/** True for the folder itself too. Both paths must be resolved. */
export const isInside = (path: string, folder: string): boolean => `${path}/`.startsWith(join(folder, "/"));

/** A URL is left as it is, for the daemon to refuse by name. */
export const isUrl = (text: string): boolean => /^[a-z][a-z0-9+.-]*:\/\//i.test(text);
