// The files of drafts. The browser's database holds a copy of each, as session storage takes only text.
import { CockpitError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { t } from "../words/index.ts";

export interface KeptFile {
  /** Starts with the time at which it was attached. */
  key: string;
  name: string;
}

/** A window that is closed cannot remove its files. */
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;
const STORE = "files";

const inMemory = new Map<string, File>();
let opened: Promise<IDBDatabase> | undefined;

const resultOf = <Result>(request: IDBRequest<Result>): Promise<Result> =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

function open(): Promise<IDBDatabase> {
  const request = indexedDB.open("drafts");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE);
  return resultOf(request);
}

/** Undefined if the browser refuses, as a private window or a full disk may. */
async function inStore<Result>(ask: (store: IDBObjectStore) => IDBRequest<Result>): Promise<Result | undefined> {
  try {
    opened ??= open();
    return await resultOf(ask((await opened).transaction(STORE, "readwrite").objectStore(STORE)));
  } catch {
    return undefined;
  }
}

export function keepFile(file: File): KeptFile {
  const key = `${Date.now()} ${crypto.randomUUID()}`;
  inMemory.set(key, file);
  if (file.size <= limits.mediaFileBytes) void inStore((store) => store.put(file, key));
  void inStore((store) => store.delete(IDBKeyRange.upperBound(String(Date.now() - KEPT_MS))));
  return { key, name: file.name };
}

export async function contentOf({ key, name }: KeptFile): Promise<File> {
  const file = inMemory.get(key) ?? (await inStore<File>((store) => store.get(key)));
  if (file) return file;
  throw new CockpitError(
    "media_rejected",
    t("This browser no longer has {name}. Remove it, and attach it again.", { name }),
  );
}

export function dropFile({ key }: KeptFile): void {
  inMemory.delete(key);
  void inStore((store) => store.delete(key));
}
