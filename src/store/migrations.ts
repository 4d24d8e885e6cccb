import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { toFormat4 } from "./format-4.ts";

/** SQL, or code that is also given the home's folder. */
type Migration = string | ((connection: DatabaseSyncInstance, home: string) => void);

/**
 * Each entry takes the database one format version further. A released entry is never edited.
 * Text from users and agents is stored as JSON, which keeps NUL and half a surrogate pair intact.
 */
export const migrations: Migration[] = [
  `
  CREATE TABLE tasks (
    ordinal INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    parent_id TEXT,
    project_id TEXT,
    status TEXT NOT NULL,
    directory TEXT NOT NULL,
    folded_name TEXT NOT NULL,
    state TEXT NOT NULL
  );
  CREATE INDEX tasks_by_parent ON tasks (parent_id);
  CREATE INDEX tasks_by_status ON tasks (status);
  CREATE INDEX limited_tasks ON tasks (id) WHERE state ->> '$.phase.kind' = 'limited';

  CREATE TABLE task_inputs (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    command TEXT NOT NULL,
    system_prompt TEXT NOT NULL,
    environment TEXT NOT NULL
  );

  CREATE TABLE create_keys (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    key TEXT NOT NULL UNIQUE,
    fingerprint TEXT NOT NULL
  );

  CREATE TABLE messages (
    id TEXT PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    outcome TEXT,
    media TEXT NOT NULL,
    excerpt TEXT NOT NULL,
    text TEXT NOT NULL
  );
  CREATE INDEX messages_by_task ON messages (task_id);
  CREATE INDEX messages_with_media ON messages (task_id) WHERE media != '[]';

  CREATE TABLE reports (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (task_id, seq)
  );

  CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    key TEXT NOT NULL,
    role TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    text TEXT NOT NULL
  );
  CREATE INDEX pieces_by_task ON pieces (task_id);

  CREATE TABLE terminal_texts (
    run_id TEXT PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    text TEXT NOT NULL
  );
  CREATE INDEX terminal_texts_by_task ON terminal_texts (task_id);

  -- Runs and effects outlive a removed task until its processes and files are gone.
  CREATE TABLE runs (id TEXT PRIMARY KEY, task_id TEXT NOT NULL, body TEXT NOT NULL);
  CREATE TABLE screens (run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE, body TEXT NOT NULL);
  CREATE TABLE run_inputs (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, number)
  );
  CREATE TABLE effects (id INTEGER PRIMARY KEY AUTOINCREMENT, task_id TEXT NOT NULL, body TEXT NOT NULL);
  CREATE INDEX effects_by_task ON effects (task_id);
  CREATE TABLE preparations (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);

  CREATE TABLE receipts (key TEXT PRIMARY KEY, created_at INTEGER NOT NULL, result TEXT NOT NULL);
  CREATE INDEX receipts_by_age ON receipts (created_at);

  -- Only each task's latest change.
  CREATE TABLE task_changes (id INTEGER PRIMARY KEY AUTOINCREMENT, task_id TEXT NOT NULL UNIQUE);

  CREATE TABLE accounts (agent_type TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (agent_type, name));
  CREATE TABLE projects (id TEXT PRIMARY KEY, body TEXT NOT NULL);
  CREATE TABLE system_prompts (name TEXT PRIMARY KEY, body TEXT NOT NULL);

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

  CREATE TABLE browser_identities (id TEXT PRIMARY KEY, body TEXT NOT NULL);
  INSERT INTO browser_identities VALUES ('default', '{"id":"default","name":"default","description":""}');

  -- Tokens are stored only as hashes.
  CREATE TABLE web_links (token_hash TEXT PRIMARY KEY, expires_at INTEGER NOT NULL);
  CREATE TABLE web_devices (id TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, body TEXT NOT NULL);
  CREATE TABLE web_push_keys (body TEXT NOT NULL);
  CREATE TABLE inbox_marks (id TEXT PRIMARY KEY, seq INTEGER NOT NULL);
  `,
  `
  -- Turn 0 is the task's start.
  CREATE TABLE turns (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (task_id, turn)
  );
  CREATE TABLE latest_checkpoints (task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, body TEXT NOT NULL);
  CREATE TABLE rewinds (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (task_id, number)
  );
  CREATE TABLE own_commits (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    PRIMARY KEY (task_id, id)
  );
  -- Worktrees of closed tasks that another task still uses. The owner may have been removed.
  CREATE TABLE deferred_clean_ups (task_id TEXT PRIMARY KEY, body TEXT NOT NULL);

  -- A piece with an item_turn continues an item that began in that turn. An empty one says that its data changed.
  ALTER TABLE pieces ADD COLUMN item_turn INTEGER;
  -- An item without a row here is plain text.
  CREATE TABLE items (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    turn INTEGER NOT NULL,
    kind TEXT NOT NULL,
    parent_id TEXT,
    replaces TEXT,
    is_replaced INTEGER NOT NULL,
    is_running INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (task_id, key, turn)
  );
  CREATE INDEX running_items ON items (task_id) WHERE is_running;
  CREATE INDEX todo_lists ON items (task_id) WHERE kind = 'todos';
  CREATE TABLE slash_commands (task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, body TEXT NOT NULL);

  -- The text of each item, under the id of its first piece, and the runs of three characters in its folded form.
  CREATE TABLE search_texts (
    id INTEGER PRIMARY KEY REFERENCES pieces (id) ON DELETE CASCADE,
    task_id TEXT NOT NULL,
    item_id TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (task_id, item_id)
  );
  CREATE VIRTUAL TABLE search_index USING fts5 (
    folded, tokenize = 'trigram case_sensitive 1', content = '', contentless_delete = 1, detail = none
  );
  CREATE TRIGGER search_text_deleted AFTER DELETE ON search_texts BEGIN
    DELETE FROM search_index WHERE rowid = old.id;
  END;
  -- The pieces that are still to be indexed: all new ones, and those from before there was an index.
  CREATE TABLE search_backlog (is_old INTEGER PRIMARY KEY, after_id INTEGER NOT NULL, last_id INTEGER NOT NULL);
  INSERT INTO search_backlog SELECT 0, coalesce(max(id), 0), 9007199254740991 FROM pieces;
  INSERT INTO search_backlog SELECT 1, 0, after_id FROM search_backlog WHERE after_id > 0;

  -- Landings and updates, in the order in which they were asked for. One outlives its task, for whoever waits on it.
  CREATE TABLE landings (id INTEGER PRIMARY KEY AUTOINCREMENT, ended_at INTEGER, body TEXT NOT NULL);
  CREATE TABLE pull_requests (task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, body TEXT NOT NULL);
  CREATE TABLE review_drafts (task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, body TEXT NOT NULL);

  CREATE TABLE autoruns (id TEXT PRIMARY KEY, body TEXT NOT NULL, work TEXT NOT NULL, environment TEXT NOT NULL);
  CREATE TABLE autorun_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    autorun_id TEXT NOT NULL REFERENCES autoruns (id) ON DELETE CASCADE,
    is_starting INTEGER NOT NULL,
    body TEXT NOT NULL
  );
  CREATE INDEX autorun_runs_by_autorun ON autorun_runs (autorun_id);
  CREATE INDEX starting_autorun_runs ON autorun_runs (id) WHERE is_starting;

  UPDATE tasks SET state = json_set(state, '$.workplace.madeBranch', state ->> '$.workplace.worktree.branch')
    WHERE state ->> '$.workplace.kind' = 'worktree';
  UPDATE tasks SET state = json_set(state, '$.rewound', json('{"files":[],"conversation":[]}'));
  UPDATE tasks SET state = json_set(state, '$.workplace.worktree.target', NULL)
    WHERE state ->> '$.workplace.kind' = 'worktree';
  UPDATE effects SET body = json_set(body, '$.workplace.worktree.target', NULL)
    WHERE body ->> '$.workplace.kind' = 'worktree';
  UPDATE fleet_runs
    SET body = json_set(body, '$.worktree.target', NULL), plan = json_set(plan, '$.workspace.worktree.target', NULL)
    WHERE body ->> '$.worktree' IS NOT NULL;
  UPDATE reports SET body = json_set(body, '$.turn', NULL);
  `,
  `
  -- Where in the conversation the whole answer is, if the body holds only its beginning.
  ALTER TABLE reports ADD COLUMN answer_at TEXT;

  -- So that what is asked every day reads no more as the history grows.
  CREATE INDEX tasks_by_name ON tasks (folded_name);
  CREATE INDEX tasks_by_fleet_run ON tasks (state ->> '$.fleetRunId') WHERE state ->> '$.fleetRunId' IS NOT NULL;
  CREATE INDEX completed_tasks_by_age ON tasks (state ->> '$.updatedAt') WHERE status = 'completed';
  CREATE INDEX pending_asks ON asks (status) WHERE status = 'pending';
  CREATE INDEX open_landings ON landings (id) WHERE ended_at IS NULL;
  CREATE INDEX fleet_runs_by_end ON fleet_runs (body ->> '$.endedAt');
  CREATE INDEX failed_fleet_runs ON fleet_runs (id) WHERE body ->> '$.status' = 'failed';
  `,
  toFormat4,
];
