import type { SentenceReason } from "./sentences/index.ts";

/** Rules that a schema words for itself. Its issue holds only these words. */
export const ruleMessages = {
  not_a_path: "must be an absolute path",
  not_an_identifier: "must be 1 to 64 letters, digits, _ or -, starting with a letter or digit",
  not_https: "must be an https:// address",
} as const;

/** Why a field of the input was refused. A schema gives these. */
export type InputReason =
  | keyof typeof ruleMessages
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
