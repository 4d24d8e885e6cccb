// Times and zones as people write them.
import { CronDate } from "croner";
import type { Environment } from "./environment.ts";

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d:\d\d)?)?$/;

/** The zone's name as the system spells it, or null if there is none such. Without a name, the system's own. */
export function zoneNamed(timeZone?: string): string | null {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return null;
  }
}

/** The zone in which a command's user reads the clock. */
export const zoneOf = ({ TZ }: Environment): string => (TZ && zoneNamed(TZ.replace(/^:/, ""))) || zoneNamed() || "UTC";

/**
 * Reads ISO 8601, in `zone` unless the text has an offset. Null for anything else: `Date.parse` alone would take "1"
 * for a year, and 30 February for a day in March.
 */
export function readMoment(text: string, zone: string): number | null {
  const [, date, minutes = "00:00", seconds = ":00", offset] = MOMENT.exec(text.trim()) ?? [];
  const wallClock = `${date}T${minutes}${seconds}`;
  const exact = Date.parse(wallClock + (offset ?? "Z"));
  if (!date || Number.isNaN(exact) || !new Date(`${wallClock}Z`).toISOString().startsWith(date)) return null;
  return offset ? exact : new CronDate(wallClock, zone).getTime();
}

/** Node fires a timer at once if its delay is longer than this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
