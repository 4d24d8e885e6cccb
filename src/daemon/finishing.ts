// Wires what takes a task's work to the user's branch: review, landing and pull requests.

import type { Handlers } from "../contract/handler.ts";
import type { finishing } from "../contract/operations/finishing.ts";
import { type LandingQueue, landingHandlers, statusHandlers } from "../features/landing/index.ts";
import { PullRequestFollower } from "../features/pull-requests/follower.ts";
import { pullRequestHandlers } from "../features/pull-requests/handlers.ts";
import { reviewHandlers } from "../features/review/handlers.ts";
import type { Services } from "../tasks/index.ts";
import type { Feature } from "./feature.ts";

type Routes = Handlers<Exclude<keyof typeof finishing, "task.verify" | "task.serve">>;

export function wireFinishing(services: Services, landings: LandingQueue): Feature<Routes> {
  const follower = new PullRequestFollower(services);
  return {
    handlers: {
      ...landingHandlers(services, landings),
      ...statusHandlers(services, (taskId) => follower.store.get(taskId)?.outsideComments ?? []),
      ...pullRequestHandlers(services, follower),
      ...reviewHandlers(services),
    },
    start: () => landings.sweep(),
    halt: () => landings.halt(),
  };
}
