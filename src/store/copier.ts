// A thread that writes a compact copy of a database, as of one instant, while the daemon goes on using the original.
import { workerData } from "node:worker_threads";
import { DatabaseSync } from "@photostructure/sqlite";

const { from, to } = workerData as { from: string; to: string };
const connection = new DatabaseSync(from, { readOnly: true, timeout: 5000 });
try {
  connection.prepare("VACUUM INTO ?").run(to);
} finally {
  connection.close();
}
