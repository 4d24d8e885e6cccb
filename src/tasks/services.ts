import { KeyedLock } from "../helpers/keyed-lock.ts";
import { Catalog } from "./agent-setup/catalog.ts";
import type { Context } from "./context.ts";
import { Supervisor } from "./runs/supervisor.ts";

/** What the handlers work with. */
export interface Services extends Context {
  supervisor: Supervisor;
  catalog: Catalog;
  /** By task: putting its folder back and taking it away must not overlap. */
  folderLock: KeyedLock;
}

export const servicesFor = (context: Context): Services => ({
  ...context,
  supervisor: new Supervisor(context),
  catalog: new Catalog(context),
  folderLock: new KeyedLock(),
});
