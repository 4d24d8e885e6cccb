// The keeper's entry point. It reads a Launch on standard input, and closes standard output once it serves.
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { Keeper } from "./keeper.ts";
import { type Launch, runFiles } from "./wire.ts";

async function main(): Promise<void> {
  const launch: Launch = JSON.parse(readFileSync(0, "utf8"));
  const server = createServer();

  // The folder appears with a listening socket already in it, so a refused connection always means a dead keeper.
  const draft = mkdtempSync(`${launch.folder}.`);
  process.chdir(draft);
  await once(server.listen(runFiles.socket), "listening");
  try {
    renameSync(draft, launch.folder);
  } catch {
    // Another keeper has claimed this run.
    rmSync(draft, { recursive: true });
    process.exit(0);
  }

  const keeper = new Keeper(launch);
  const started = keeper.start();
  server.on("connection", (client) => {
    client.on("error", () => client.destroy());
    void started.then(() => keeper.serve(client));
  });
  await started;
  closeSync(1);
  openSync("/dev/null", "w");
}

main().catch((error: Error) => {
  process.stdout.write(error.message, () => process.exit(1));
});
