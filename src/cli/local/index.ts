import type { Client } from "../../client/client.ts";
import { installService, uninstallService } from "../../client/service.ts";
import type { Command } from "../../contract/manifest.ts";
import type { Input, OperationName } from "../../contract/operations/index.ts";
import type { Values } from "../parse.ts";
import { attach } from "./attach.ts";
import { completionScript, type Shell } from "./completion.ts";
import { daemonStatus, restartDaemon, runInForeground, startDaemon, stopDaemon } from "./daemon.ts";
import { login } from "./login.ts";
import { installSkill } from "./skill.ts";
import { folderOf, openFolder } from "./task-folder.ts";
import { serveTools } from "./tools.ts";
import { web } from "./web.ts";

/** Returns the answer's data, or undefined if the command has written to standard output itself. */
type LocalCommand = (values: Values, client: Client, commands: Command[]) => unknown;

export const localCommands: { [Name in OperationName]?: LocalCommand } = {
  "daemon.start": ({ foreground }) => (foreground ? runInForeground() : startDaemon()),
  "daemon.status": daemonStatus,
  "daemon.stop": (values) => stopDaemon(values),
  "daemon.restart": restartDaemon,
  "daemon.install": installService,
  "daemon.uninstall": uninstallService,
  "accounts.login": (values, client) => login(client, values as Input<"accounts.login">),
  "mcp.question": (values) => serveTools("mcp.question", values),
  web: (values, client) => web(client, values),
  "task.attach": ({ taskId }, client) => attach(client, String(taskId)),
  "task.path": ({ taskId }, client) => folderOf(client, String(taskId)),
  "task.open": ({ taskId }, client) => openFolder(client, String(taskId)),
  "skill.install": (values) => installSkill(values as Input<"skill.install">),
  completion: ({ shell }, _client, commands) => void process.stdout.write(completionScript(commands, shell as Shell)),
  mcp: (values) => serveTools("mcp", values),
};
