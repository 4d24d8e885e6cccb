const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:\d\d)?)?$/;

export interface WrittenMoment {
  /** Such as 2026-03-01T18:00. */
  wallClock: string;
  offset: string | undefined;
}

/** Null for anything but a real date in ISO 8601. `Date.parse` would take "1" for a year, and 30 February for March. */
export function splitMoment(text: string): WrittenMoment | null {
  const [, date, time = "00:00", offset] = MOMENT.exec(text.trim()) ?? [];
  const wallClock = `${date}T${time}`;
  const read = new Date(`${wallClock}Z`);
  const isReal = date && !Number.isNaN(Date.parse(wallClock + (offset ?? "Z"))) && read.toISOString().startsWith(date);
  return isReal ? { wallClock, offset } : null;
}

/** A time without an offset is local. */
export function readMoment(text: string): number | null {
  const moment = splitMoment(text);
  return moment && Date.parse(moment.wallClock + (moment.offset ?? ""));
}
