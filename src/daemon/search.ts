import { searchHandlers } from "../features/search/handlers.ts";
import { Indexer } from "../features/search/indexer.ts";
import type { Services } from "../tasks/index.ts";
import type { Feature } from "./feature.ts";

export function wireSearch(services: Services): Feature<ReturnType<typeof searchHandlers>> {
  const indexer = new Indexer(services.records.database, services.log);
  return {
    handlers: searchHandlers(services, indexer),
    start() {
      services.notifier.listen(() => indexer.noteChange());
      indexer.noteChange();
    },
    stop: async () => indexer.stop(),
  };
}
