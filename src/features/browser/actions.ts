// What each command does to a page.

import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Locator, Page } from "playwright-core";
import { invalidArgument } from "../../contract/errors.ts";
import { tooLarge } from "../../contract/limits.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import { MB } from "../../helpers/bytes.ts";
import { messageOf } from "../../helpers/errors.ts";
import { firstCharacters } from "../../helpers/text.ts";
import { browserFailed } from "./failures.ts";
import type { Action } from "./tabs.ts";

const PART_CHARACTERS = 20_000;
const LINK_CHARACTERS = 200;
const LINE_CHARACTERS = 5000;

/** An element with no role, name or text, which cannot be clicked either. */
const BARE_WRAPPER = /^- generic( \[active\])?( \[ref=\w+\])?:?$/;

/** Its text follows the colon, or is on the lines below. */
const FILLED_FIELD = /^(- '?textbox .*?\[ref=(\w+)\][^:]*:)/;

const filledFieldsIn = (snapshot: string): string[] =>
  snapshot.split("\n").flatMap((line) => FILLED_FIELD.exec(line.trimStart())?.[2] ?? []);

function shorten(line: string): string {
  const limit = line.startsWith("- /url:") ? LINK_CHARACTERS : LINE_CHARACTERS;
  const kept = firstCharacters(line, limit);
  return kept === line ? line : `${kept}…`;
}

function compactLines(snapshot: string, passwordFields: string[]): string[] {
  const lines: string[] = [];
  let ancestorIndents: number[] = [];
  let hiddenBelow = Number.POSITIVE_INFINITY;
  for (const line of snapshot.split("\n")) {
    const content = line.trimStart();
    const indent = line.length - content.length;
    if (indent > hiddenBelow) continue;
    const [, field, reference = ""] = FILLED_FIELD.exec(content) ?? [];
    const isPassword = passwordFields.includes(reference);
    hiddenBelow = isPassword ? indent : Number.POSITIVE_INFINITY;
    ancestorIndents = ancestorIndents.filter((ancestor) => ancestor < indent);
    if (BARE_WRAPPER.test(content)) continue;
    const shown = isPassword ? `${field} (password)` : content.replace(" [cursor=pointer]", "");
    lines.push(" ".repeat(ancestorIndents.length) + shorten(shown));
    ancestorIndents.push(indent);
  }
  return lines;
}

/** Returns as many lines as fit in one answer, starting at the given line. Lines count from 1. */
function partOf(snapshot: string, passwordFields: string[], fromLine: number): { snapshot: string; nextLine?: number } {
  const lines = compactLines(snapshot, passwordFields).slice(fromLine - 1);
  let size = 0;
  const firstLeftOut = lines.findIndex((line) => {
    size += line.length + 1;
    return size > PART_CHARACTERS;
  });
  if (firstLeftOut === -1) return { snapshot: lines.join("\n") };
  return { snapshot: lines.slice(0, firstLeftOut).join("\n"), nextLine: fromLine + firstLeftOut };
}

const VALUE_BYTES = MB;
const REFERENCE = /^(f\d+)?e\d+$/;
const LOOK_AGAIN = "Run `cockpit browser snapshot` to see the page as it is now.";

/** Playwright waits for a selector to match. A stale snapshot reference never will, so it fails at once. */
async function locate(page: Page, element: string): Promise<Locator> {
  if (!REFERENCE.test(element)) return page.locator(element);
  const locator = page.locator(`aria-ref=${element}`);
  if ((await locator.count().catch(() => 0)) > 0) return locator;
  throw browserFailed(`The page has no element ${element}. ${LOOK_AGAIN}`);
}

/** Playwright's snapshot shows passwords in clear. A field that has since vanished is treated as a password too. */
async function passwordFieldsAmong(page: Page, references: string[]): Promise<string[]> {
  const isPassword = (reference: string): Promise<boolean> =>
    locate(page, reference)
      .then((field) => field.getAttribute("type"))
      .then(
        (kind) => kind?.toLowerCase() === "password",
        () => true,
      );
  const verdicts = await Promise.all(references.map(isPassword));
  return references.filter((_reference, index) => verdicts[index]);
}

const onElement = (input: CheckedInput<"browser.click">, use: (element: Locator) => Promise<void>): Action<object> => ({
  seconds: input.timeout,
  acceptsDialogs: input.acceptDialogs,
  advice: LOOK_AGAIN,
  async on(page) {
    await use(await locate(page, input.element));
    // The action may have closed the page. It still succeeded.
    await page.waitForLoadState("domcontentloaded").catch(() => {});
    return {};
  },
});

export const open = ({ url, timeout }: CheckedInput<"browser.open">): Action<{ status: number | null }> => ({
  seconds: timeout,
  advice: "Check the address, and that its server runs.",
  on: async (page) => ({ status: (await page.goto(url))?.status() ?? null }),
});

export const snapshot = (input: CheckedInput<"browser.snapshot">): Action<ReturnType<typeof partOf>> => ({
  seconds: input.timeout,
  advice: "Run the command again.",
  async on(page) {
    const text = await page.ariaSnapshot({ mode: "ai" });
    return partOf(text, await passwordFieldsAmong(page, filledFieldsIn(text)), input.fromLine);
  },
});

export const click = (input: CheckedInput<"browser.click">): Action<object> =>
  onElement(input, (element) => element.click());

export const type = (input: CheckedInput<"browser.type">): Action<object> =>
  onElement(input, async (element) => {
    const isList = await element.evaluate((node: { tagName: string }) => node.tagName === "SELECT");
    await (isList ? element.selectOption(input.text) : element.fill(input.text));
    if (input.submit) await element.press("Enter");
  });

export const screenshot = (input: CheckedInput<"browser.screenshot">, path: string): Action<{ path: string }> => ({
  seconds: input.timeout,
  advice: "Run the command again, without --full-page if the page is very long.",
  async on(page) {
    const picture = await page.screenshot({ type: "png", fullPage: input.fullPage });
    try {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, picture);
    } catch (error) {
      throw invalidArgument(`${path} cannot be written (${messageOf(error)}). Give another --output.`);
    }
    return { path };
  },
});

export const evaluate = ({ script, timeout }: CheckedInput<"browser.evaluate">): Action<{ value: unknown }> => ({
  seconds: timeout,
  advice: "Correct the script, and have it end in a value that JSON can hold.",
  async on(page) {
    const json = JSON.stringify(await page.evaluate(script)) ?? "null";
    if (Buffer.byteLength(json) > VALUE_BYTES) throw tooLarge("The script's value", VALUE_BYTES, "Return less.");
    return { value: JSON.parse(json) };
  },
});
