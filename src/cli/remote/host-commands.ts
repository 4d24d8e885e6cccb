// The commands about other machines that need no daemon here. Their code loads only when one is run.
import type { Input } from "../../contract/operations/index.ts";
import type { localCommands } from "../local/index.ts";

const aliases = (): Promise<typeof import("../../client/ssh/aliases.ts")> => import("../../client/ssh/aliases.ts");

export const hostCommands: typeof localCommands = {
  "hosts.add": async (values) => (await aliases()).addAlias(values as Input<"hosts.add">),
  "hosts.list": async () => (await aliases()).listAliases(),
  "hosts.remove": async ({ name }) => (await aliases()).removeAlias(String(name)),
  bridge: async () => (await import("../../client/ssh/bridge.ts")).serveBridge(),
};
