import type { Input } from "../../contract/operations/index.ts";
import type { Snapshot } from "../../contract/views.ts";
import { read } from "../connection/socket.ts";

/** The options that a fork or a child which is started in the app takes from its source. */
export async function optionsOfSource(source: Snapshot): Promise<Input<"task.create">> {
  const { id: taskId, agentType, model, effort, serviceTier, approvalMode, browserIdentity } = source;
  // A snapshot names the account in use, and does not say whether Auto chose it.
  const account = await read("task.account", { taskId }).then(
    (answer) => (answer.isAutoAccount ? "auto" : answer.account),
    () => null,
  );
  const options = { agentType, model, effort, serviceTier, approvalMode, browserIdentity, account };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== null));
}
