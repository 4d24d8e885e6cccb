// Places the parts of the screen: a header, the list beside the main pane, and a footer.
import truncate from "cli-truncate";
import { paint } from "../human/text.ts";
import { widthOf } from "../human/width.ts";
import type { Size } from "./terminal.ts";

/** Each line may hold colours, and no other control character. */
export interface Layout {
  header: { left: string; right: string };
  list?: { width: number; lines: string[] };
  main: string[];
  footer: string[];
}

/** The divider between the list and the main pane, and a space after it. */
export const GUTTER = 2;
const HEADER_GAP = 2;

export const padded = (text: string, width: number): string => text + " ".repeat(Math.max(0, width - widthOf(text)));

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
