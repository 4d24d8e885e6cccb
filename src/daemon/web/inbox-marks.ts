// What the user has read, shared by all their devices.
import type { Handlers } from "../../contract/handler.ts";
import type { Database } from "../../store/database.ts";

const MARK = "INSERT INTO inbox_marks VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET seq = max(seq, excluded.seq)";
const DROP_STALE = `DELETE FROM inbox_marks
  WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = inbox_marks.id AND status != 'completed')
    AND id NOT IN (SELECT body ->> '$.id' FROM displays UNION ALL SELECT id FROM fleet_runs)`;

export const inboxHandlers = (database: Database): Handlers<"inbox.marks" | "inbox.mark"> => ({
  "inbox.marks": () => database.document("SELECT json_group_object(id, seq) FROM inbox_marks") ?? {},
  "inbox.mark": ({ marks }) =>
    database.transaction(() => {
      for (const [id, seq] of Object.entries(marks)) database.run(MARK, id, seq);
      database.run(DROP_STALE);
      return {};
    }),
});
