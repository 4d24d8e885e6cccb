import { readMoment } from "../helpers/moment.ts";
import { invalidArgument } from "./errors.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Reads a flag that points into the past, as an age such as `2d` or as a date and time. */
export function pastMomentOf(flag: string, text: string, now: number, zone: string): number {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text.trim()) ?? [];
  if (count) return Math.max(0, now - Number(count) * (UNIT_MS[unit] ?? 0));
  const moment = readMoment(text, zone);
  if (moment !== null && moment <= now) return moment;
  throw invalidArgument(`${flag} cannot be "${text}". Give 90m, 12h or 2d, or a past time such as 2026-03-01T18:00.`);
}
