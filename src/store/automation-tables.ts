export const automationTables = `
  CREATE TABLE asks (
    id TEXT PRIMARY KEY,
    task_id TEXT REFERENCES tasks (id) ON DELETE CASCADE,
    status TEXT NOT NULL,
    body TEXT NOT NULL
  );
  CREATE INDEX asks_by_task ON asks (task_id);
  CREATE TABLE displays (ordinal INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);

  CREATE TABLE hooks (id TEXT PRIMARY KEY, body TEXT NOT NULL, environment TEXT NOT NULL);
  -- A run is still to do while it has its event.
  CREATE TABLE hook_runs (
    ordinal INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    hook_id TEXT NOT NULL,
    body TEXT NOT NULL,
    event TEXT
  );
  CREATE INDEX hook_runs_to_do ON hook_runs (hook_id) WHERE event IS NOT NULL;

  CREATE TABLE fleet_runs (id TEXT PRIMARY KEY, body TEXT NOT NULL, plan TEXT NOT NULL, environment TEXT NOT NULL);
  CREATE TABLE fleet_steps (
    run_id TEXT NOT NULL REFERENCES fleet_runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, key)
  );
  CREATE TABLE fleet_results (
    run_id TEXT NOT NULL REFERENCES fleet_runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    has_output INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, key)
  );
  CREATE TABLE fleet_events (
    run_id TEXT NOT NULL REFERENCES fleet_runs (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    wakes INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
  );
  -- The reports that end a node's work, and the output that its task submitted after report number seq.
  CREATE TABLE fleet_endings (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    PRIMARY KEY (task_id, seq)
  );
  CREATE TABLE fleet_outputs (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    body TEXT NOT NULL
  );
`;
