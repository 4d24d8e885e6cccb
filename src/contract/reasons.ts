import type { SentenceReason } from "./sentences/index.ts";

/** Why a field of the input was refused. A schema gives these. */
export type InputReason =
  | "required"
  | "too_short"
  | "too_long"
  | "too_few"
  | "too_many"
  | "below_minimum"
  | "not_above"
  | "above_maximum"
  | "not_below"
  | "not_a_number"
  | "not_whole"
  | "not_a_choice"
  | "not_a_url"
  | "bad_format"
  | "too_large";

export type Reason = InputReason | SentenceReason;
