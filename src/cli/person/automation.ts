import type { Views, Watchers } from "./faces.ts";

export const automationViews: Views = {};

export const automationWatchers: Watchers = {};
