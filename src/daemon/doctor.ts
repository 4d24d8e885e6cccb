// Looking after a home: checking it, and copying it.
import { agentWithId } from "../agents/table.ts";
import { release } from "../contract/built.ts";
import type { Handlers } from "../contract/handler.ts";
import type { Output } from "../contract/operations/index.ts";
import { generalSettings } from "../features/settings/definitions.ts";
import { messageOf } from "../helpers/errors.ts";
import { describeAgents, requireSandbox, type Services, startingEnvironment } from "../tasks/index.ts";
import { Git } from "../workspace/git.ts";
import { systemChecks } from "./system-checks.ts";

type Check = Output<"doctor">["checks"][number];

async function check(name: string, describe: () => string | Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await describe() };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}

function describeReady(id: string, version: string | null): string {
  if (!version) return "ready";
  const { testedVersion = version } = agentWithId(id);
  if (version.localeCompare(testedVersion, "en", { numeric: true }) <= 0) return `version ${version}, ready`;
  return `version ${version}, ready. Cockpit was tested with ${testedVersion}; if it misreads this one, see \`cockpit task debug\`.`;
}

export const doctorHandlers = (services: Services): Handlers<"doctor" | "backup"> => ({
  backup: async ({ destination }, call) =>
    (await import("../features/backup/write.ts")).writeBackup(services, destination, call),
  async doctor(_input, call) {
    const { records, paths, settings } = services;
    const environment = await startingEnvironment(services, call);
    const settingsCheck = await check("settings", () => {
      for (const key of Object.keys(generalSettings)) settings.value(key);
      return paths.settings;
    });
    const essentials = [
      await check("daemon", () => `version ${release.version}, pid ${process.pid}, Node ${process.versions.node}`),
      await check("storage", () => {
        const [verdict] = records.database.column<string>("PRAGMA quick_check(1)");
        if (verdict !== "ok") throw new Error(`${paths.database} is damaged (${verdict}). Restore it from a backup.`);
        return paths.database;
      }),
      settingsCheck,
      await check("git", () => new Git("/", environment).run("--version")),
    ];
    const agents = (settingsCheck.ok ? await describeAgents(services, environment) : []).map(
      ({ id, advice, version }) => ({
        name: id,
        ok: advice === null,
        detail: advice ?? describeReady(id, version),
      }),
    );
    const sandbox = await check("sandbox", async () => {
      await requireSandbox(environment);
      return "bubblewrap, socat and ripgrep are ready";
    });
    const ofSystem = await Promise.all(systemChecks().map(([name, describe]) => check(name, describe)));
    // An agent or a sandbox that is missing may simply not be wanted.
    const needed = settingsCheck.ok && settings.get("defaultSandbox") ? [...essentials, sandbox] : essentials;
    return { healthy: needed.every(({ ok }) => ok), checks: [...essentials, ...ofSystem, sandbox, ...agents] };
  },
});
