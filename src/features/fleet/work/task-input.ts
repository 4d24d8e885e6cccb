import { type CheckedInput, operations } from "../../../contract/operations/index.ts";
import { checkInput } from "../../../contract/validate.ts";
import type { AgentSpec, Settings } from "../file/schema.ts";
import { budgetIn } from "../file/settings.ts";

/** A node's settings, as `task create` takes them. */
export function taskInputFor(settings: Settings): CheckedInput<"task.create"> {
  const { agent, model, effort, account, approval, service_tier, browser_identity } = settings;
  const input = {
    agentType: agent,
    model,
    effort,
    approvalMode: approval,
    serviceTier: service_tier,
    browserIdentity: browser_identity,
    verify: settings.verify,
    verifyAttempts: settings.verify === undefined ? undefined : settings.verify_attempts,
    ...budgetIn(settings),
    ...(account && { account }),
  };
  return checkInput(operations["task.create"].input, input, "task.create");
}

export function withContract(prompt: string, { output_contract }: AgentSpec): string {
  if (!output_contract) return prompt;
  return `${prompt}

Before you end your turn, submit your result as JSON with \`cockpit fleet output '<JSON>'\` (or \`--file FILE\`, or the \
fleet_output MCP tool if a sandbox blocks the command). If it is refused, correct it and submit it again. It must match \
this JSON Schema:
${JSON.stringify(output_contract)}`;
}
