import type { Once } from "../contract/handler.ts";
import { KeyedLock } from "../helpers/concurrency.ts";
import type { Database } from "./database.ts";

const KEPT_MS = 24 * 60 * 60 * 1000;

/** The results of changing calls, by key, so that a repeat changes nothing. */
export class Receipts {
  private readonly lock = new KeyedLock();

  constructor(private readonly database: Database) {}

  find<Result>(key: string): { result: Result } | undefined {
    const sql = "SELECT result FROM receipts WHERE key = ? AND created_at > ?";
    return this.database.document(sql, key, Date.now() - KEPT_MS);
  }

  save(key: string, result: unknown): void {
    this.database.run("DELETE FROM receipts WHERE created_at <= ?", Date.now() - KEPT_MS);
    this.database.run("REPLACE INTO receipts VALUES (?, ?, ?)", key, Date.now(), JSON.stringify({ result }));
  }

  under(key: string): Once {
    const once = <Result>(change: () => Result): Result =>
      this.database.transaction(() => {
        const earlier = this.find<Result>(key);
        if (earlier) return earlier.result;
        const result = change();
        this.save(key, result);
        return result;
      });
    return {
      once,
      onceSlowly: <Result>(work: (commit: (change: () => Result) => Result) => Promise<Result>) =>
        this.lock.hold(key, async () => {
          const earlier = this.find<Result>(key);
          return earlier ? earlier.result : work(once);
        }),
    };
  }
}
