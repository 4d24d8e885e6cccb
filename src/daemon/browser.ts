import { Browsers } from "../features/browser/browsers.ts";
import { Identities } from "../features/browser/identities.ts";
import { identityHandlers } from "../features/browser/identity-handlers.ts";
import { pageHandlers } from "../features/browser/page-handlers.ts";
import { Tabs } from "../features/browser/tabs.ts";
import type { Database } from "../store/database.ts";
import type { Services } from "../tasks/index.ts";
import type { Feature } from "./feature.ts";

type Routes = ReturnType<typeof identityHandlers> & ReturnType<typeof pageHandlers>;

export const browserIdentityNamed = (database: Database, name: string): string =>
  new Identities(database).find(name).name;

export function wireBrowser(services: Services): Feature<Routes> {
  const identities = new Identities(services.records.database);
  const browsers = new Browsers(services);
  const tabs = new Tabs(identities, browsers);
  function closePageOfEnded(taskId: string): void {
    if (!tabs.has(taskId)) return;
    const task = services.records.tasks.get(taskId);
    if (!task || task.phase.kind === "completed") void tabs.close(taskId);
  }
  return {
    handlers: {
      ...identityHandlers(services, identities, browsers),
      ...pageHandlers(services, { identities, browsers, tabs }),
    },
    start: () => void services.notifier.listen(closePageOfEnded),
    stop: () => browsers.closeAll(),
  };
}
