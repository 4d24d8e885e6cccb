// A working afternoon, with something on every screen.
import { join } from "node:path";
import type { Cockpit } from "../kit/cockpit.ts";
import { steps } from "../kit/index.ts";
import { writeFile } from "../kit/machine.ts";
import type { Model } from "../kit/model.ts";

const CART = `export function total(items, coupon) {
  const sum = items.reduce((all, item) => all + item.price * item.count, 0);
  return sum - (coupon?.amount ?? 0);
}
`;

const ANSWER = `The total went **negative** when a coupon was worth more than the cart. It now stops at zero.

- \`total()\` caps the discount at the sum
- A new test covers a coupon of 20 on a cart of 15`;

const FLEET = `version: 1
name: release
description: Build, check and ship
defaults: { agent: stand-in }
nodes:
  plan: { prompt: Plan }
  build: { needs: [plan], foreach: "web, api", prompt: "Build {{item}}" }
  docs: { needs: [plan], prompt: Write }
  repair:
    type: loop
    needs: [build]
    max_iterations: 2
    nodes:
      fix: { prompt: Fix }
      tests: { type: gate, gate: command, needs: [fix], run: echo 12 passed }
    until: { run: "true" }
  review: { type: gate, gate: human, needs: [repair, docs], ask: The tests pass. Ship version 2.4? }
  ship: { type: gate, gate: command, needs: [review], run: echo shipped }
`;

/** A pyramid on a base of 40 by 30, and 25 high. */
function pyramid() {
  const [a, b, c, d, top] = ["0 0 0", "40 0 0", "40 30 0", "0 30 0", "20 15 25"];
  const faces = [
    [a, c, b],
    [a, d, c],
    [a, b, top],
    [b, c, top],
    [c, d, top],
    [d, a, top],
  ];
  const facet = (face) =>
    `facet normal 0 0 0\nouter loop\n${face.map((corner) => `vertex ${corner}\n`).join("")}endloop\nendfacet\n`;
  return `solid pyramid\n${faces.map(facet).join("")}endsolid pyramid\n`;
}

const picture = (sky: string) =>
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 3"><path d="M0 0h4v3H0z" fill="${sky}"/><circle cx="2.8" cy="1" r=".5" fill="#ffe9a8"/><path d="M0 3V2.3Q2 1.5 4 2.5V3z" fill="#4c8b5f"/></svg>`;

export async function studios(cockpit: Cockpit) {
  const [model, book] = await Promise.all([
    cockpit.run(steps({ say: "Version 1 is ready." }), { name: "Desk pyramid", studio: "model", directory: undefined }),
    cockpit.run(steps({ say: "Version 2 is ready." }), {
      name: "Moon story",
      studio: "picturebook",
      directory: undefined,
    }),
  ]);
  writeFile(join(model.directory, "v1/model.stl"), pyramid());
  const pages = {
    "v1/page-01": "An old beginning.",
    "v2/page-01": "The moon came up.",
    "v2/page-02": "そして、朝が来ました。",
  };
  for (const [index, [path, words]] of Object.entries(pages).entries()) {
    writeFile(join(book.directory, `${path}.svg`), picture(["#333", "#27365e", "#9fd0f0"][index]));
    writeFile(join(book.directory, `${path}.txt`), words);
  }
  return { model: model.taskId, book: book.taskId };
}

export function fleetFile(cockpit: Cockpit) {
  return writeFile(join(cockpit.home, "fleets/release.yaml"), FLEET);
}

/** Schedules, and a task at its budget. */
export async function night(cockpit: Cockpit) {
  const work = {
    agentType: "stand-in",
    instruction: "Update the dependencies, and run the tests.",
    directory: cockpit.work,
  };
  const create = async (flags: object) => (await cockpit.ok("autorun", "create", { ...work, ...flags })).autorun.id;
  const autorunId = await create({
    name: "Yearly upgrade",
    type: "cron",
    expression: "0 2 1 7 *",
    timezone: "Asia/Tokyo",
  });
  await create({ name: "Watch the build", type: "interval", minutes: 90 });
  await cockpit.ok("autorun", "run", autorunId);
  const { taskId } = await cockpit.run(steps({ say: "Half of the files are done." }), {
    name: "Port the tests",
    maxTokens: 5,
  });
  return { bounded: taskId, autorunId };
}

export async function buildScene(cockpit: Cockpit, model: Model) {
  const directory = cockpit.repository("shop", { "src/cart.js": CART, "README.md": "# Shop\n\nA small **shop**.\n" });
  await cockpit.ok("project", "create", { name: "Shop", folder: directory });
  await cockpit.ok("hooks", "add", {
    event: "task.error",
    name: "Ring the bell",
    run: 'echo "$COCKPIT_TASK_NAME failed"',
  });

  const file = (raw: string, name: string) => join(/[^\s"]+\/worktrees\/\w+/.exec(raw)![0], name);
  model
    .calls("TaskCreate", { subject: "Run the new test", description: "Run it" })
    .replies(({ raw }) => ({
      thinking: "The coupon is never capped.",
      tool: "Read",
      input: { file_path: file(raw, "src/cart.js") },
    }))
    .replies(({ raw }) => ({
      tool: "Edit",
      input: {
        file_path: file(raw, "src/cart.js"),
        old_string: "  return sum - (coupon?.amount ?? 0);",
        new_string: "  const discount = Math.min(sum, coupon?.amount ?? 0);\n  return sum - discount;",
      },
    }))
    .replies(({ raw }) => ({
      tool: "Write",
      input: {
        file_path: file(raw, "test/cart.test.js"),
        content:
          'test("a coupon never pays out", () => {\n  const cart = [{ price: 15, count: 1 }];\n  expect(total(cart, { amount: 20 })).toBe(0);\n});',
      },
    }))
    .says(ANSWER)
    .runs("npm test -- test/cart.test.js");
  const claude = { agentType: "claude", directory };
  const main = await cockpit.run("A large coupon makes the total negative. Fix it, with a test.", {
    ...claude,
    name: "Fix the negative total",
    worktree: true,
    approvalMode: "accept-edits",
  });
  await cockpit.ask(main.taskId, "Run the test.");
  await cockpit.task("pin", main.taskId);

  const codex = { agentType: "codex", directory };
  model.asks("Which format should the export use?", ["CSV", "Excel"]);
  await cockpit.run("Export orders", { ...codex, name: "Export the orders" });
  model.says("Upgraded **14 packages**. Only the date library needed a change of code, in `src/format.js`.");
  await cockpit.run("Upgrade", { ...codex, name: "Upgrade the dependencies" });
  model.says("Split into two parts.");
  const parent = await cockpit.run("Search", { ...claude, name: "Add product search" });
  await cockpit
    .as(parent.taskId)
    .ok(
      "ask",
      "--summary",
      "Should search cover sold-out products?",
      "--choice",
      "Yes",
      "--choice-description",
      "They are listed last",
      "--choice",
      "No",
    );
  for (const [name, flags] of [
    ["Search index", codex],
    ["Search box", claude],
  ] as const) {
    const held = model.holds();
    await cockpit.create(name, { ...flags, parentTaskId: parent.taskId });
    await held.reached;
  }
  model.fails({ status: 401, error: { type: "authentication_error", message: "The key was rejected" } });
  await cockpit.run("Translate", { agentType: "claude", name: "リリースノートを翻訳する" });
  const terminal = await cockpit.task("create", {
    command: "printf '\\033[32mready\\033[0m on port 3000\\n'; sleep 600",
    name: "Dev server",
    directory,
  });
  await cockpit.run(steps({ write: ["src/tax.js", "export const RATE = 0.1;\n"] }, { say: "Added the rate." }), {
    name: "Add sales tax",
    directory,
    worktree: true,
    verify: "echo 'Expected 0.08, got 0.1'; false",
    verifyAttempts: 0,
  });
  await cockpit.ok("display", { title: "Nightly build", text: "All 412 tests passed." });
  return { main: main.taskId, parent: parent.taskId, terminal: terminal.taskId };
}
