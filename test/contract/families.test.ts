// Parents, children, projects and lists.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../kit/index.ts";

async function family(cockpit) {
  const make = async (caller, name, flags = {}) =>
    (await caller.task("run", { command: "cat", name, directory: ".", ...flags })).taskId;
  const root = await make(cockpit, "Root");
  const child = await make(cockpit.as(root), "Child");
  const grandchild = await make(cockpit.as(child), "Grandchild");
  const loner = await make(cockpit.as(root), "Loner", { topLevel: true, directory: undefined });
  const names = async (flags) => (await cockpit.task("list", flags)).map(({ name }) => name).join(" ");
  return { root, child, grandchild, loner, names };
}

test("lists follow the tree, through tasks that the filters hide", async ({ cockpit }) => {
  const { root, child, loner, names } = await family(cockpit);
  expect(await cockpit.task("get", loner)).toMatchObject({
    parentMasterId: null,
    createdByTaskId: root,
    isPinned: false,
  });
  expect(await names({ parent: root })).toBe("Child Root");
  await cockpit.task("complete", child);
  expect(await names({})).toBe("Loner Grandchild Root");
  expect(await names({ parent: root, recursive: true })).toBe("Grandchild Root");
  expect(await names({ parent: root, recursive: true, all: true })).toBe("Grandchild Child Root");
  expect(await names({ status: "completed" })).toBe("Child");
  expect(await names({ directory: ".", limit: 1 })).toBe("Grandchild");
  await cockpit.task("rename", loner, { name: "100% Ünique" });
  expect(await names({ name: "% ü" })).toBe("100% Ünique");
  expect([(await cockpit.task("pin", root)).isPinned, (await cockpit.task("unpin", root)).isPinned]).toEqual([
    true,
    false,
  ]);
  expect(await cockpit.refusal("task", "list", { recursive: true })).toMatchObject({ code: "invalid_argument" });
  expect(await cockpit.refusal("task", "list", { parent: "deadbeef" })).toMatchObject({ code: "task_not_found" });
});

test("removing a task moves its children up, and --children-only keeps the task", async ({ cockpit }) => {
  const { root, child, grandchild, names } = await family(cockpit);
  await cockpit.task("remove", child);
  expect((await cockpit.task("get", grandchild)).parentMasterId).toBe(root);
  await cockpit.task("run", { command: "true", parentTaskId: grandchild });
  expect((await cockpit.task("remove", root, { childrenOnly: true })).removedTaskIds).toHaveLength(2);
  expect(await names({ all: true })).toBe("Loner Root");
});

test("a subtree moves to a project, and a removed project leaves its tasks and folder", { tags: "quick" }, async ({
  cockpit,
}) => {
  const { child, names } = await family(cockpit);
  const project = await cockpit.ok("project", "create", { name: "Managed" });
  await cockpit.task("project", child, "Managed");
  expect(await names({ project: project.id })).toBe("Grandchild Child");
  await cockpit.ok("project", "remove", "Managed");
  expect(await cockpit.task("project", child)).toMatchObject({ projectId: null, project: null });
  expect(existsSync(project.folders[0])).toBe(true);
});

test("the project with the deepest folder is assigned, and folders can be changed", async ({ cockpit }) => {
  const [web, source, api] = ["web", "web/src", "website"].map((name) => join(cockpit.work, name));
  for (const folder of [web, source, api]) mkdirSync(folder);
  const inner = await cockpit.ok("project", "create", { name: "Same", folder: web });
  const outer = await cockpit.ok("project", "create", { name: "Same", folder: "." });
  const projectOf = async (directory) => (await cockpit.task("create", { command: "true", directory })).projectId;
  expect([await projectOf(source), await projectOf(api)]).toEqual([inner.id, outer.id]);
  expect(await cockpit.refusal("project", "get", "Same")).toMatchObject({
    code: "project_ambiguous",
    error: expect.stringContaining(outer.id),
  });

  const update = async (flags) => (await cockpit.ok("project", "update", inner.id, flags)).folders;
  expect(await update({ addFolder: api, name: "Shop" })).toEqual([web, api]);
  expect(await update({ primaryFolder: api })).toEqual([api, web]);
  expect((await cockpit.task("create", { command: "true", project: "Shop" })).directory).toBe(api);
  expect(await update({ removeFolder: api })).toEqual([web]);
  expect(await update({ folder: [source, api] })).toEqual([source, api]);
  expect(await cockpit.refusal("project", "update", "Shop", { removeFolder: [source, api] })).toMatchObject({
    code: "invalid_argument",
  });
});
