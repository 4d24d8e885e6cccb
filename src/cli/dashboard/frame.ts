// From the dashboard's state to the lines of the screen: a header, the list beside the main pane, and a footer.
import truncate from "cli-truncate";
import type { Snapshot } from "../../contract/views.ts";
import { doingOf, stateOf } from "../human/state.ts";
import { type Colour, oneLine, paint, plain, shorten, widthOf } from "../human/text.ts";
import type { Board } from "./board.ts";
import { type ApprovalGuard, requestKey, type ShownRequest } from "./decisions.ts";
import type { Dialogs } from "./dialogs.ts";
import type { Feed } from "./feed.ts";
import { hintsFor } from "./keys.ts";
import { wrap } from "./page.ts";
import { requestOf, taskPane } from "./task-pane.ts";
import type { Cursor, Size } from "./terminal.ts";

const SMALLEST: Size = { columns: 50, rows: 12 };
const WIDEST_LIST = 52;
/** The divider between the list and the main pane, and a space after it. */
const GUTTER = 2;
const HEADER_GAP = 2;
const MOST_MESSAGE_LINES = 5;
const LINES_PER_TASK = 2;

/** Each line may hold colours, and no other control character. */
interface Layout {
  header: { left: string; right: string };
  list?: { width: number; lines: string[] };
  main: string[];
  footer: string[];
}

interface Frame {
  layout: Layout;
  cursor?: Cursor;
  /** The request that the person can see, and whether all of it. */
  request?: ShownRequest;
}

interface ViewState {
  board: Board;
  dialogs: Dialogs;
  guard: ApprovalGuard;
  feed: Feed | undefined;
  host: string | undefined;
}

const padded = (text: string, width: number): string => text + " ".repeat(Math.max(0, width - widthOf(text)));

const fitted = (line: string, width: number): string => (widthOf(line) > width ? truncate(line, width) : line);

function headerLine({ left, right }: Layout["header"], columns: number): string {
  const room = columns - widthOf(right);
  return padded(fitted(left, room - HEADER_GAP), room) + right;
}

function bodyLine({ list, main }: Layout, row: number, columns: number): string {
  if (!list) return fitted(main[row] ?? "", columns);
  const left = padded(fitted(list.lines[row] ?? "", list.width), list.width);
  return `${left}${paint("dim", "│")} ${fitted(main[row] ?? "", columns - list.width - GUTTER)}`;
}

/** One line for each row of the terminal. */
export function layOut(layout: Layout, { columns, rows }: Size): string[] {
  const { header, footer } = layout;
  const body = Array.from({ length: rows - 1 - footer.length }, (_, row) => bodyLine(layout, row, columns));
  const lines = [headerLine(header, columns), ...body, ...footer.map((line) => fitted(line, columns))];
  return lines.map((line) => line.trimEnd());
}

function rowOf(task: Snapshot, board: Board, width: number): string[] {
  const isChosen = task.id === board.chosenId;
  const { text, colour } = stateOf(task);
  const name = `${isChosen ? ">" : " "}${board.needsPerson(task) ? "*" : " "}${task.parentMasterId ? "↳ " : ""}${oneLine(task.name)}`;
  const first = padded(shorten(name, width), width);
  const note = oneLine(board.search?.excerpts.get(task.id) ?? "") || doingOf(task);
  const room = width - text.length - 3;
  return [
    isChosen ? paint("inverse", first) : first,
    `  ${paint(colour, text)} ${room > 1 ? paint("dim", shorten(note, room)) : ""}`,
  ];
}

/** The list turns a page at a time, so that rows stay still while the choice moves. */
function listLines(board: Board, width: number, height: number): string[] {
  const count = Math.max(1, Math.floor(height / LINES_PER_TASK));
  const first = board.index - (board.index % count);
  return board.rows.slice(first, first + count).flatMap((task) => rowOf(task, board, width));
}

function headerOf({ board, host }: ViewState): Layout["header"] {
  const { open, needing, working } = board.counts;
  const summary = board.search
    ? `${board.rows.length} with "${oneLine(board.search.words)}"`
    : `${open} open, ${needing} for you (*), ${working} working`;
  const position = board.rows.length > 0 ? `${board.index + 1}/${board.rows.length}` : "";
  return {
    left: `${paint("bold", host ? `Cockpit on ${oneLine(host)}` : "Cockpit")}  ${summary}`,
    right:
      board.link === "live"
        ? paint("dim", position)
        : paint("red", board.link === "reconnecting" ? "reconnecting" : "not connected"),
  };
}

/** The lines above the last one: a notice, and a dialog's question. */
function messageLines({ board, dialogs: { current, notice } }: ViewState, width: number): string[] {
  const lines = (text: string, colour: Colour): string[] => wrap(text, width, colour).slice(0, MOST_MESSAGE_LINES);
  if (board.failure) return lines(plain(board.failure.error), "red");
  const told = notice ? lines(notice.text.trim(), notice.colour) : [];
  const asked = current?.label ? lines(oneLine(current.label), "bold") : [];
  return told.length + asked.length > 0 ? [...told, ...asked] : [""];
}

/** The keys that decide a request are offered only once they work. */
function hintOf({ board, dialogs: { current }, guard }: ViewState, request: Frame["request"], width: number): string {
  if (board.failure) return "enter connect again  q quit";
  const canDecide = guard.isSettled(request);
  if (!current) return hintsFor(board, canDecide, width);
  return `${canDecide && request?.isWhole ? "y approve  " : ""}${current.hint}`;
}

/** Hints are two spaces apart, and each begins with its key. */
const paintKeys = (hints: string): string => hints.replace(/(?<=^| {2})\S+/g, (key) => paint("bold", key));

function bodyOf(view: ViewState, width: number, height: number): Omit<Layout, "footer"> & Pick<Frame, "request"> {
  const { board, dialogs, feed } = view;
  const { page, approves } = dialogs.current ?? {};
  if (page) {
    const { lines, position } = page.window(page.lines(width), height);
    const header = { left: paint("bold", oneLine(page.title)), right: paint("dim", position) };
    return { header, main: lines, request: approves ? { id: approves, isWhole: page.isAtEnd } : undefined };
  }
  const header = headerOf(view);
  const task = board.chosen;
  if (!task) {
    const text = board.search ? "Nothing was found. Escape shows all tasks." : "No task is open. s starts one.";
    return { header, main: ["", `  ${text}`] };
  }
  const listWidth = Math.min(WIDEST_LIST, Math.round(width * 0.4));
  const list = { width: listWidth, lines: listLines(board, listWidth, height) };
  if (!feed) return { header, list, main: [] };
  const { lines, isWhole } = taskPane(task, feed, width - listWidth - GUTTER, height);
  const id = dialogs.current ? undefined : requestOf(task)?.requestId;
  return { header, list, main: lines, request: id ? { id: requestKey(task, id), isWhole } : undefined };
}

export function frameOf(view: ViewState, { columns, rows }: Size): Frame {
  if (columns < SMALLEST.columns || rows < SMALLEST.rows) {
    const text = `The dashboard needs ${SMALLEST.columns} columns and ${SMALLEST.rows} rows. Ctrl-C quits.`;
    return { layout: { header: { left: "", right: "" }, main: wrap(text, columns).slice(0, rows - 1), footer: [] } };
  }
  const messages = messageLines(view, columns).slice(0, rows - SMALLEST.rows + 3);
  const { request, ...body } = bodyOf(view, columns, rows - 2 - messages.length);
  const typed = view.board.failure ? undefined : view.dialogs.current?.editor?.view(columns - 2);
  const last = typed ? `> ${typed.text}` : paintKeys(shorten(hintOf(view, request, columns), columns));
  const cursor = typed && { column: typed.column + 2, row: rows - 1 };
  return { layout: { ...body, footer: [...messages, last] }, cursor, request };
}
