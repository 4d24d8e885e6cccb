// What the user has read, shared by all their devices.

import type { Handlers } from "../../contract/handler.ts";
import { markLandingRead } from "../../core/task/landing.ts";
import { type Services, transact } from "../../tasks/index.ts";

const MARK = "INSERT INTO inbox_marks VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET seq = max(seq, excluded.seq)";
const DROP_STALE = `DELETE FROM inbox_marks
  WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = inbox_marks.id AND status != 'completed')
    AND id NOT IN (SELECT body ->> '$.id' FROM displays UNION ALL SELECT id FROM fleet_runs
      UNION ALL SELECT id FROM autoruns)`;

export function inboxHandlers(services: Services): Handlers<"inbox.marks" | "inbox.mark"> {
  const { database } = services.records;
  return {
    "inbox.marks": () => database.document("SELECT json_group_object(id, seq) FROM inbox_marks") ?? {},
    "inbox.mark": ({ marks }) =>
      transact(services, (transaction) => {
        for (const [id, seq] of Object.entries(marks)) {
          database.run(MARK, id, seq);
          // A landing makes no report, so it has no number to be marked by.
          if (transaction.peek(id)?.landing) transaction.apply(id, markLandingRead);
        }
        database.run(DROP_STALE);
        return {};
      }),
  };
}
