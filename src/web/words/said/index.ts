// The app's own words for what the daemon says. This is loaded when the first of them is needed.
import type { CockpitError, Reason, Values } from "../../../contract/errors.ts";
import { PLACEHOLDER, type SentenceReason, sentences } from "../../../contract/sentences/index.ts";
import { formatNumber, formatTime, isJapanese } from "../index.ts";
import { nameOfDecider, nameOfTask, type TaskNames } from "../names.ts";
import { codes } from "./codes.ts";
import { input } from "./input.ts";
import { type Found, read, readClause } from "./read.ts";
import { passingReasons, rewordings } from "./rewordings.ts";
import { terms } from "./terms.ts";
import type { Wording } from "./wording.ts";

export interface Worded {
  text: string;
  /** Another's words, such as git's, or the command line's where the app has only general ones. */
  detail?: string;
  /** Set if it holds only until a task moves. It names the task, if it knows which. */
  passing?: { taskId?: string };
}

interface Said {
  reason: Reason;
  values?: Values;
}

const SENTENCE_GAP: Wording = [" ", ""];

const choose = ([english, japanese]: Wording): string => (isJapanese() ? japanese : english);

function wordingOf(reason: Reason): Wording {
  if (reason in input) return input[reason as keyof typeof input];
  const rewording = rewordings[reason as SentenceReason];
  return typeof rewording === "string" ? [sentences[reason as SentenceReason], rewording] : rewording;
}

function wordClause(text: string, tasks: TaskNames): string {
  const found = readClause(text);
  return found ? fill(found, tasks) : text;
}

function wordValue(name: string, value: string, tasks: TaskNames): string {
  const known = terms[name];
  if (known && Object.hasOwn(known, value)) return choose(known[value] as Wording);
  switch (name) {
    case "cause":
      return wordText(value, tasks).text;
    case "how":
    case "lead":
    case "install":
    case "destination":
      return wordClause(value, tasks);
    case "unlanded":
      return value
        .split(", and ")
        .map((part) => wordClause(part, tasks))
        .join(choose([", and ", "。また、"]));
    case "leftOut":
      return value.replace(/(?<=\()[^()]+(?=\)(; |$))/g, (why) => wordClause(why, tasks));
    case "task":
      return nameOfTask(value, tasks);
    case "by":
      return nameOfDecider(value, tasks);
    case "file":
      return value.slice(value.lastIndexOf("/") + 1);
    case "time":
      return formatTime(value);
    default:
      return value;
  }
}

const fill = ({ reason, values = {} }: Said, tasks: TaskNames): string =>
  choose(wordingOf(reason))
    .replace(PLACEHOLDER, (_whole, name: string) => {
      const value = values[name] ?? "";
      return typeof value === "number" ? formatNumber(value) : wordValue(name, value, tasks);
    })
    .trim();

const detailOf = ({ values }: Said): string => String(values?.detail ?? "").trim();

function passingOf(said: Said[]): Worded["passing"] {
  const found = said.find(({ reason }) => passingReasons.has(reason));
  return found && { taskId: found.values?.taskId?.toString() };
}

const isFound = (piece: Found | string): piece is Found => typeof piece !== "string";

/** Cockpit's sentences are worded, and all else stays as it is, in its place. */
export function wordText(text: string, tasks: TaskNames): Worded {
  const pieces = read(text);
  const found = pieces.filter(isFound);
  if (found.length === 0) return { text: wordClause(text, tasks) };
  const worded = pieces.map((piece) => {
    if (!isFound(piece)) return piece === " " ? choose(SENTENCE_GAP) : piece;
    const detail = detailOf(piece);
    return detail ? `${fill(piece, tasks)}\n${wordText(detail, tasks).text}` : fill(piece, tasks);
  });
  // Only a terminal can install the service, so its command stays within reach.
  const detail = found.some(({ reason }) => reason === "no_service")
    ? sentences.no_service.replaceAll("`", "")
    : undefined;
  return { text: worded.join(""), detail, passing: passingOf(found) };
}

/** What has no words of the app's is kept as detail. */
export function wordRefusal(
  { code, message, particulars: { reason, values } }: CockpitError,
  tasks: TaskNames,
): Worded {
  // A daemon that was upgraded under this page may know more reasons and codes.
  const isKnown = reason && (reason in input || reason in rewordings);
  const pieces = isKnown ? [{ reason, values }] : read(message);
  const said = pieces.filter((piece) => typeof piece !== "string");
  const hasForeign = pieces.some((piece) => typeof piece === "string" && piece.trim() !== "");
  const general = typeof pieces[0] === "object" ? [] : [choose(codes[code] ?? codes.internal_error)];
  return {
    text: [...general, ...said.map((one) => fill(one, tasks))].join(choose(SENTENCE_GAP)),
    detail: hasForeign ? message : said.map(detailOf).join("\n").trim() || undefined,
    passing: passingOf(said),
  };
}
