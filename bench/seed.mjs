// Fills a store far faster than agents could, with copies of one task that really ran.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

const ROLES_IN_A_TURN = ["user", ...Array(4).fill(["assistant", "tool"]).flat(), "assistant"];
const TOOL_DATA = '{"name":null,"input":null,"result":null,"error":null,"status":null}';
const MESSAGE_DATA = '{"attachments":[],"received":null}';
const FILLER = "The quick brown fox jumps over the lazy dog. ".repeat(3);

/** Spread like real ids, and distinct, as the factor is odd. */
const idOf = (number) => (Math.imul(number + 1, 0x9e3779b1) >>> 0).toString(16).padStart(8, "0");

export const openStore = ({ home }) => new DatabaseSync(join(home, "cockpit.db"), { timeout: 5000 });

class Copier {
  statements = new Map();

  constructor(database, originalId) {
    const original = (table, column) => database.prepare(`SELECT * FROM ${table} WHERE ${column} = ?`).get(originalId);
    this.database = database;
    this.row = original("tasks", "id");
    this.inputs = original("task_inputs", "task_id");
    this.message = original("messages", "task_id");
    this.task = JSON.parse(this.row.state);
    this.isFormat1 = database.prepare("PRAGMA user_version").get().user_version === 1;
    if (!this.isFormat1) this.workspace = JSON.parse(original("workspaces", "id").body);
    this.report = JSON.parse(original("reports", "task_id").body);
  }

  insert(table, row) {
    if (!this.statements.has(table)) {
      const columns = Object.keys(row);
      const sql = `INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => "?")})`;
      this.statements.set(table, this.database.prepare(sql));
    }
    this.statements.get(table).run(...Object.values(row));
  }

  addTask({ id, name, isOpen, items }) {
    const turnCount = Math.max(1, Math.ceil(items / ROLES_IN_A_TURN.length));
    const messageIds = Array.from({ length: turnCount }, () => randomUUID());
    const task = {
      ...this.task,
      ...{ id, name, turnCount },
      ...(this.isFormat1
        ? { latestReportSeq: turnCount, instructionId: messageIds[0] }
        : {
            reports: { latestSeq: turnCount, approvalAnnounced: false, ending: { seq: turnCount, shortfall: null } },
            instruction: { ...this.task.instruction, id: messageIds[0] },
          }),
      ...(isOpen
        ? { process: { kind: "parked" }, phase: { kind: "idle", why: "turnEnded" } }
        : { phase: { kind: "completed" } }),
    };
    const status = isOpen ? "waiting_confirmation" : "completed";
    const state = JSON.stringify(task);
    this.insert("tasks", { ...this.row, ordinal: null, id, status, folded_name: name.toLowerCase(), state });
    if (!this.isFormat1) this.insert("workspaces", { id, body: JSON.stringify({ ...this.workspace, id }) });
    this.insert("task_inputs", { ...this.inputs, task_id: id, ...(isOpen ? {} : { environment: "null" }) });
    this.insert("task_changes", { task_id: id });
    for (const [index, messageId] of messageIds.entries()) this.addTurn(id, index + 1, messageId);
    for (let index = 0; index < items; index++) this.addItem(id, index);
  }

  addTurn(taskId, seq, messageId) {
    this.insert("messages", { ...this.message, id: messageId, task_id: taskId, outcome: String(seq) });
    const body = JSON.stringify({ ...this.report, taskId, seq, messageIds: [messageId] });
    this.insert("reports", { task_id: taskId, seq, body });
  }

  addItem(taskId, index) {
    const item = { task_id: taskId, turn: Math.floor(index / ROLES_IN_A_TURN.length) + 1, key: `item-${index}` };
    const role = ROLES_IN_A_TURN[index % ROLES_IN_A_TURN.length];
    const text = JSON.stringify(`Item ${index + 1}. ${FILLER}`);
    this.insert("pieces", { ...item, role, created_at: this.task.createdAt + index, text });
    const [kind, data] = role === "tool" ? ["tool", TOOL_DATA] : ["message", MESSAGE_DATA];
    if (!this.isFormat1) this.insert("items", { ...item, kind, is_replaced: 0, is_running: 0, data });
  }
}

/**
 * Fills a stopped Cockpit's store. There are `tasks` tasks, of which `open`, evenly spread, are parked and the rest
 * completed. The newest is open, and has `longTaskItems` of the `items` conversation items; the others share the rest.
 * Returns the newest one's id, and those of all that are open.
 */
export function multiply(
  cockpit,
  originalId,
  { tasks, items, open = Math.ceil(tasks / 20), longTaskItems = Math.ceil(items / tasks) },
) {
  const database = openStore(cockpit);
  const copier = new Copier(database, originalId);
  // Without a write-ahead log, everything is written once. The daemon turns its own back on.
  database.exec("PRAGMA journal_mode = MEMORY; PRAGMA foreign_keys = ON; PRAGMA cache_size = -200000; BEGIN");
  database.prepare("DELETE FROM tasks WHERE id = ?").run(originalId);
  database.prepare("DELETE FROM task_changes WHERE task_id = ?").run(originalId);

  /** How many of `total` fall to this one of `count`. The last gets one if any does. */
  const shareOf = (total, index, count) =>
    Math.floor(((index + 1) * total) / count) - Math.floor((index * total) / count);
  const openIds = [];
  for (let index = 0; index < tasks; index++) {
    const id = idOf(index);
    const isOpen = shareOf(open, index, tasks) > 0;
    const itemCount = index === tasks - 1 ? longTaskItems : shareOf(items - longTaskItems, index, tasks - 1);
    copier.addTask({ id, name: `Task ${index + 1}`, isOpen, items: itemCount });
    if (isOpen) openIds.push(id);
  }
  database.exec("COMMIT");
  database.close();
  return { longTaskId: idOf(tasks - 1), openIds };
}

export const LARGE = { tasks: 10_000, items: 1_000_000, longTaskItems: 10_000 };

function runFleet(cockpit) {
  const fleet = { version: 1, name: "one", nodes: { check: { type: "gate", gate: "command", run: "true" } } };
  writeFileSync(join(cockpit.directory, "one.yaml"), JSON.stringify(fleet));
  cockpit.command("fleet", "wait", cockpit.command("fleet", "run", "one.yaml").runId);
}

function multiplyFleetRun(database, count) {
  const numbers = "WITH RECURSIVE numbers (n) AS (VALUES (2) UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)";
  const copies = "SELECT id || n, json_set(body, '$.id', id || n), plan, environment FROM fleet_runs, numbers";
  database.prepare(`${numbers} INSERT INTO fleet_runs ${copies}`).run(count);
}

/** The same from a new task. The items stay out of the search index, whose building would disturb a measurement. */
export function seed(cockpit, size) {
  const { taskId } = cockpit.runTask();
  if (size.fleetRuns) runFleet(cockpit);
  cockpit.stopDaemon("--agents");
  const made = multiply(cockpit, taskId, size);
  const database = openStore(cockpit);
  if (size.fleetRuns) multiplyFleetRun(database, size.fleetRuns);
  database.exec("UPDATE search_backlog SET after_id = (SELECT max(id) FROM pieces)");
  database.close();
  return made;
}
