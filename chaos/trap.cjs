// Preloaded into the daemon, which it kills at the point that $CHAOS_TRAP names. The product has no hook for this.
const { ChildProcess } = require("node:child_process");
const { writeSync } = require("node:fs");
const { ServerResponse } = require("node:http");
const { Server, Socket } = require("node:net");
const sqlite = require("@photostructure/sqlite");

const trap = JSON.parse(process.env.CHAOS_TRAP);
const kill = process.kill.bind(process);
const WITNESS_DESCRIPTOR = 3;
let isArmed = trap.point === "during recovery";

function reach(point) {
  if (!isArmed || point !== trap.point || trap.passes-- > 0) return;
  writeSync(WITNESS_DESCRIPTOR, point);
  kill(process.pid, "SIGKILL");
}

/** `wrapper` gets a function that makes the original call, then the arguments. */
function around(owner, name, wrapper) {
  const original = owner[name];
  function value(...args) {
    return wrapper.call(this, () => original.apply(this, args), ...args);
  }
  Object.defineProperty(owner, name, { value, writable: true });
}

const commitPoints = {
  receipts: "after committing a command",
  run_inputs: "after committing an input",
  effects: "after committing an effect",
  reports: "after committing a report",
  fleet_results: "after committing a node's result",
};
const insertedInto = new Set();

function execute(database, sql, proceed) {
  const isWrite = /^\s*(INSERT|REPLACE|UPDATE|DELETE)/.test(sql);
  insertedInto.add(/^\s*(?:INSERT|REPLACE) INTO (\w+)/.exec(sql)?.[1]);
  if (sql !== "COMMIT" && (!isWrite || database.isTransaction)) return proceed();
  if (sql.startsWith("DELETE FROM effects")) reach("before recording an effect as done");
  reach("before any commit");
  const result = proceed();
  for (const table of insertedInto) reach(commitPoints[table]);
  insertedInto.clear();
  reach("after any commit");
  reach("during recovery");
  return result;
}

// The native class is frozen, so the daemon is handed another.
class DatabaseSync extends sqlite.DatabaseSync {
  prepare(sql) {
    const statement = super.prepare(sql);
    for (const name of ["run", "all", "get"]) around(statement, name, (proceed) => execute(this, sql, proceed));
    return statement;
  }
}
require.cache[require.resolve("@photostructure/sqlite")].exports = { ...sqlite, DatabaseSync };

around(Socket.prototype, "write", (write, data) => {
  const result = write();
  if (typeof data === "string" && data.startsWith('{"type":"input"')) reach("after writing to a keeper");
  return result;
});

around(ChildProcess.prototype, "spawn", function (spawn, { file, args }) {
  const result = spawn();
  if (args.at(-1).endsWith("keeper.cjs")) this.stdin.on("finish", () => reach("after starting a keeper"));
  if (file === "git" || args[3] === "git") reach("after starting git");
  if (file === "git" && args.includes("worktree")) reach("after starting git on a worktree");
  return result;
});

around(process, "kill", (signal) => {
  const result = signal();
  reach("after signalling a process");
  return result;
});

around(ServerResponse.prototype, "end", (end) => {
  reach("before a reply");
  return end();
});

around(Server.prototype, "listen", (listen) => {
  isArmed = true;
  return listen();
});
