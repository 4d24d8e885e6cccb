import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { invalidArgument } from "../../contract/errors.ts";
import { type Call, callingTask, type Handlers } from "../../contract/handler.ts";
import type { browser } from "../../contract/operations/browser.ts";
import { refuseCompleted } from "../../core/task/refusals.ts";
import type { Task } from "../../core/task/task.ts";
import { findTask } from "../../tasks/index.ts";
import * as actions from "./actions.ts";
import { requireDisplay } from "./executable.ts";
import { pageFailure } from "./failures.ts";
import type { Tabs } from "./tabs.ts";

/** These store no receipts: a call is repeated only after the daemon has died, and then the page is gone too. */
export function pageHandlers(tabs: Tabs): Handlers<keyof typeof browser> {
  const { services, identities, browsers } = tabs;
  function ownerOf({ task }: { task?: string }, call: Call): Task {
    const caller = callingTask(call);
    const reference = task ?? caller;
    if (reference) return findTask(services, reference);
    throw invalidArgument("A page belongs to a task, and no task is calling. Name one with --task ID.");
  }

  return {
    async "browser.open"(input, call) {
      const environment = await call.environment();
      const task = ownerOf(input, call);
      refuseCompleted(task);
      return tabs.actIn(task.id, identities.find(task.browserIdentity).id, environment, actions.open(input));
    },
    "browser.snapshot": (input, call) => tabs.act(ownerOf(input, call).id, actions.snapshot(input)),
    "browser.click": (input, call) => tabs.act(ownerOf(input, call).id, actions.click(input)),
    "browser.type": (input, call) => tabs.act(ownerOf(input, call).id, actions.type(input)),
    "browser.evaluate": (input, call) => tabs.act(ownerOf(input, call).id, actions.evaluate(input)),
    "browser.screenshot"(input, call) {
      const { id } = ownerOf(input, call);
      const path = input.output ?? join(services.paths.media, id, "screenshots", `${randomUUID().slice(0, 8)}.png`);
      return tabs.act(id, actions.screenshot(input, path));
    },
    async "browser.close"(input, call) {
      const { id } = ownerOf(input, call);
      return { taskId: id, closed: await tabs.close(id) };
    },
    async "browser.login"({ identity, url }, call) {
      const environment = await call.environment();
      const { id, name } = identities.find(identity);
      requireDisplay(environment);
      const hadPages = tabs.taskIdsIn(id);
      try {
        const { page, release } = await browsers.newPage(id, environment, true);
        page.once("close", release);
        await page.goto(url, { waitUntil: "commit" });
      } catch (error) {
        throw pageFailure(error, "Check the address, or type it into the window.");
      }
      const lost = hadPages.filter((taskId) => !tabs.taskIdsIn(id).includes(taskId)).join(", ");
      const warning = lost ? `The browser restarted to show a window, which closed the pages of: ${lost}.` : undefined;
      return { identity: name, url, warning };
    },
  };
}
