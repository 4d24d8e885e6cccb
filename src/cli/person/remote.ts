import type { Views, Watchers } from "./faces.ts";

export const remoteViews: Views = {};

export const remoteWatchers: Watchers = {};
