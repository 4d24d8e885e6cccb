import { browser } from "./browser.ts";
import { browserIdentities } from "./browser-identities.ts";
import type { Operation } from "./define.ts";
import { hosts } from "./hosts.ts";

export const remote = { ...browser, ...browserIdentities, ...hosts } as const satisfies Record<string, Operation>;
