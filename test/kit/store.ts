import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

/** Runs one statement on a home's database, beside any daemon. */
export function query(home: string, sql: string) {
  const database = new DatabaseSync(join(home, "cockpit.db"), { timeout: 10_000 });
  try {
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}
