import { Catalog } from "./agent-setup/catalog.ts";
import type { Context } from "./context.ts";
import { Supervisor } from "./runs/supervisor.ts";

/** What the handlers work with. */
export interface Services extends Context {
  supervisor: Supervisor;
  catalog: Catalog;
}

export const servicesFor = (context: Context): Services => ({
  ...context,
  supervisor: new Supervisor(context),
  catalog: new Catalog(context),
});
