import type { Handlers } from "../contract/handler.ts";
import { pastMomentOf } from "../contract/past.ts";
import { keepTemporaryFoldersFresh } from "../features/storage/keep-fresh.ts";
import { overviewOf } from "../features/storage/overview.ts";
import { prune } from "../features/storage/prune.ts";
import { zoneOf } from "../helpers/moment.ts";
import { Reclaimer } from "../store/reclaimer.ts";
import type { Services } from "../tasks/index.ts";
import type { Feature } from "./feature.ts";

export function wireStorage(services: Services): Feature<Handlers<"storage" | "prune">> {
  const stopping = new AbortController();
  const reclaimer = new Reclaimer(services.records.database, services.log);
  return {
    handlers: {
      storage: (_input, call) => overviewOf(services, call),
      prune: ({ olderThan, dryRun = false }, call) =>
        call.onceSlowly(async (commit) => {
          const cutOff = pastMomentOf("--older-than", olderThan, Date.now(), zoneOf(await call.environment()));
          const answer = await prune(services, cutOff, dryRun, call);
          return commit(() => answer);
        }),
    },
    start() {
      keepTemporaryFoldersFresh(services, stopping.signal);
      reclaimer.start();
    },
    async stop() {
      stopping.abort();
      reclaimer.stop();
    },
  };
}
