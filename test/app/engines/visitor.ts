// A person at an engine, who finds things by role and name, and presses and types as a device does.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { vi } from "vitest";
import type { Engine } from "./engine.ts";

/** A role, and the whole name or a pattern for it. */
export type Target = [role: string, name: string | RegExp];

/** Axe works out roles and names. A later target is looked for inside an earlier one. */
const FINDER = `(path) => {
  axe.setup();
  try {
    const { aria, dom, text } = axe.commons;
    return path.reduce((within, [role, pattern]) => {
      const candidates = [...within.querySelectorAll("*")].filter(
        (element) => aria.getRole(element) === role && dom.isVisibleToScreenReaders(element),
      );
      const names = candidates.map((element) => text.accessibleText(element));
      const found = candidates.filter((_, index) => new RegExp(pattern).test(names[index]));
      if (found.length === 1) return found[0];
      throw new Error(found.length + " of the role " + role + " match " + pattern + ": " + JSON.stringify(names));
    }, document.body);
  } finally {
    axe.teardown();
  }
}`;

const PAINTED = "new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))";

/** The middle of an element, if it stands still, is enabled, and is what a press there would reach. */
const AIM = `async (element) => {
  const middle = () => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: Math.round(x + width / 2), y: Math.round(y + height / 2) };
  };
  const reached = ({ x, y }) => document.elementFromPoint(x, y);
  if (!element.contains(reached(middle()))) element.scrollIntoView({ block: "center" });
  const point = middle();
  await ${PAINTED};
  if (JSON.stringify(point) !== JSON.stringify(middle())) throw new Error("It is moving");
  if (element.closest(":disabled, [aria-disabled=true], [inert]")) throw new Error("It is disabled");
  if (!element.contains(reached(point))) throw new Error("It is behind " + reached(point)?.outerHTML.slice(0, 200));
  return point;
}`;

const WATCH_ERRORS = `{
  window.errors = [];
  // Every engine reports a list that measures itself twice in one frame, which is no fault.
  addEventListener("error", ({ message }) => message.startsWith("ResizeObserver loop") || errors.push(message));
  addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
  addEventListener("securitypolicyviolation", (event) => errors.push(event.violatedDirective + " " + event.blockedURI));
}`;

const patternOf = (name: Target[1]) =>
  typeof name === "string" ? `^${name.replace(/[^\w\s]/g, "\\$&")}$` : name.source;

const find = (path: Target[]) => `findByRole(${JSON.stringify(path.map(([role, name]) => [role, patternOf(name)]))})`;

const eventually = <Result>(attempt: () => Promise<Result>) => vi.waitFor(attempt, { timeout: 30_000, interval: 100 });

export class Visitor {
  constructor(
    private readonly engine: Engine,
    private readonly name: string,
  ) {}

  /** Loads the page anew. */
  async open(url: string) {
    await this.engine.open("about:blank");
    await this.engine.open(url);
    await this.engine.evaluate(`void function () {
      ${WATCH_ERRORS}
      ${axe.source};
      window.findByRole = ${FINDER};
    }.call(window)`);
  }

  async press(...path: Target[]) {
    const point = await eventually(() => this.engine.evaluate(`(${AIM})(${find(path)})`));
    const { pointerType } = this.engine;
    const actions = [
      { type: "pointerMove", ...point },
      { type: "pointerDown", button: 0 },
      { type: "pointerUp", button: 0 },
    ];
    await this.engine.perform({ type: "pointer", id: pointerType, parameters: { pointerType }, actions });
  }

  async type(text: string, ...path: Target[]) {
    await this.press(...path);
    await eventually(() => this.check(`document.activeElement === ${find(path)}`, "It has no focus"));
    const actions = [...text].flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
    await this.engine.perform({ type: "key", id: "keyboard", actions });
  }

  async sees(text: string, ...path: Target[]) {
    await eventually(async () => {
      const shown: string = await this.engine.evaluate(`${find(path)}.innerText`);
      if (!shown.includes(text)) throw new Error(`"${text}" is not in: ${shown}`);
    });
  }

  /** A property of an element, such as `offsetHeight`. */
  property(name: string, ...path: Target[]) {
    return eventually(() => this.engine.evaluate(`${find(path)}.${name}`));
  }

  /** Fails if the page has thrown or is wider than its window. Saves a picture if SCREENSHOTS names a folder. */
  async looksAt(screen: string) {
    await this.picture(screen);
    const errors: string[] = await this.engine.evaluate("errors");
    if (errors.length > 0) throw new Error(`The page failed by ${screen}: ${errors.join("\n")}`);
    await this.check("document.documentElement.scrollWidth <= innerWidth", `${screen} is wider than the window`);
  }

  async picture(screen: string) {
    const folder = process.env.SCREENSHOTS;
    if (!folder) return;
    await this.engine.evaluate(PAINTED);
    writeFileSync(join(folder, `${this.name}-${screen}.png`), await this.engine.screenshot(), "base64");
  }

  private async check(condition: string, fault: string) {
    if (!(await this.engine.evaluate(condition))) throw new Error(fault);
  }
}
