import type { Database } from "../store/database.ts";
import type { Services } from "../tasks/index.ts";
import type { Feature } from "./feature.ts";

export const browserIdentityNamed = (_database: Database, name: string): string => name;

export function wireBrowser(_services: Services): Feature<object> {
  return { handlers: {}, start() {}, async stop() {} };
}
