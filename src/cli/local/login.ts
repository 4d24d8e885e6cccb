import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Client } from "../../client/client.ts";
import { CockpitError } from "../../contract/errors.ts";
import type { Input, Output } from "../../contract/operations/index.ts";
import { type Environment, overridden } from "../../helpers/environment.ts";

/** The agent's own command does the signing in, so no password or token passes through Cockpit. */
export async function login(
  client: Client,
  input: Input<"accounts.login">,
): Promise<Output<"accounts.login"> | undefined> {
  const { name, command, variables } = await client.call("accounts.login-command", input);
  const [program = "", ...args] = command;
  // A program expects only the JSON answer on standard output, so the sign-in writes there only for a person.
  const stdio = [0, process.stdout.isTTY ? 1 : 2, 2];
  const [status] = await once(
    spawn(program, args, { env: overridden(process.env as Environment, variables), stdio }),
    "exit",
  );
  if (status !== 0)
    throw new CockpitError(
      "agent_not_available",
      `\`${command.join(" ")}\` did not finish. Read its message above, and try again.`,
    );
  return (await client.call("accounts.list", { agentType: input.agentType })).find((account) => account.name === name);
}
