// `npm run dev` serves the app from its source with hot reload, in front of a daemon on a scratch home.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import react from "@vitejs/plugin-react";
import { createServer } from "vite";
import { root } from "./set-up.mjs";

const home = mkdtempSync(join(tmpdir(), "cockpit-dev-"));
const cli = join(root, "dist", "cockpit.cjs");
const env = { ...process.env, COCKPIT_HOME: home };
const cockpit = (...args) => JSON.parse(execFileSync(process.execPath, [cli, ...args, "--json"], { env })).data;

process.once("exit", () => {
  cockpit("daemon", "stop", "--agents");
  rmSync(home, { recursive: true, force: true });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit());

const link = new URL(cockpit("web", "--no-open").url);
// The daemon admits only its own origin. Every one of these routes still needs a device's token.
const toDaemon = { target: link.origin, changeOrigin: true, headers: { origin: link.origin } };
const server = await createServer({
  root: join(root, "src/web"),
  configFile: false,
  cacheDir: join(root, "node_modules/.vite"),
  plugins: [react()],
  server: {
    host: link.hostname,
    proxy: { "^/socket$": { ...toDaemon, ws: true }, "^/sign-in$": toDaemon, "^/upload\\?": toDaemon },
  },
});
await server.listen();
link.port = server.httpServer.address().port;

console.log(`Open ${link}

To give it tasks: COCKPIT_HOME=${home} npm start -- task run --command "echo Hello"
Ctrl-C stops the daemon and deletes that home.`);
