// The browser's pages and identities, as a person reads them.
import type { IdentityView, PageView } from "../../contract/operations/browser.ts";
import { withFields } from "./task.ts";
import { fields, oneLine, paint, plain, table, type Views } from "./text.ts";

function pageWith({ title, url, identity, dialogs = [] }: PageView, ...more: string[]): string {
  const heading = `${paint("bold", oneLine(title))}  ${oneLine(url)}  ${paint("dim", `(${oneLine(identity)})`)}`;
  return [heading.trimStart(), ...dialogs.map((dialog) => paint("yellow", oneLine(dialog))), ...more].join("\n");
}

const identityFields = ({ taskIds, ...identity }: IdentityView): string =>
  fields({ ...identity, tasks: taskIds.join(", ") });

export const browserViews: Views = {
  "browser.open": (page) =>
    pageWith(page, ...((page.status ?? 0) >= 400 ? [paint("yellow", `HTTP ${page.status}`)] : [])),
  "browser.click": pageWith,
  "browser.type": pageWith,
  "browser.snapshot": ({ snapshot, nextLine, ...page }) =>
    pageWith(page, plain(snapshot), ...(nextLine ? [paint("dim", `For more, add --from-line ${nextLine}`)] : [])),
  "browser.screenshot": (page) => pageWith(page, `Saved ${plain(page.path)}`),
  "browser.evaluate": (page) => pageWith(page, plain(JSON.stringify(page.value, null, 2))),
  "browser.close": ({ closed }) => (closed ? "Closed the page." : "The task had no open page."),
  "browser.login": ({ identity }) =>
    `Sign in, then close the window. The identity ${plain(identity)} keeps the sign-in.`,
  "browser.identity.list": (identities) =>
    table(identities, { NAME: "name", "OPEN TASKS": ({ taskIds }) => taskIds.length, DESCRIPTION: "description" }),
  "browser.identity.get": identityFields,
  "browser.identity.create": identityFields,
  "browser.identity.update": identityFields,
  "browser.identity.clear": ({ name }) => `Deleted the cookies and storage of ${plain(name)}.`,
  "browser.identity.remove": ({ name }) => `Removed the identity ${plain(name)}.`,
  "task.browser-identity": (task) => withFields(task, { "browser identity": task.browserIdentity }),
};
