import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { expect } from "vitest";
import { repositoryRoot } from "./machine.ts";

// The unstable one, as it also has session/fork.
const path = join(repositoryRoot, "node_modules/@agentclientprotocol/sdk/schema/v1/schema.unstable.json");
const schema = JSON.parse(readFileSync(path, "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp");

function definitionOf({ method, result }) {
  // An agent's own requests have replies that ACP does not define.
  if (!method) return ["selected", "cancelled"].includes(result?.outcome?.outcome) ? "RequestPermissionResponse" : null;
  if (method.startsWith("_")) return null;
  return Object.keys(schema.$defs).find(
    (name) => schema.$defs[name]["x-method"] === method && !name.endsWith("Response"),
  );
}

/** Checks the frames that Cockpit sent to an agent. */
export function expectValidAcp(frames: any[]) {
  expect(frames.map(({ method }) => method)).toContain("session/prompt");
  for (const frame of frames.filter((one) => definitionOf(one) !== null)) {
    const isValid = ajv.validate(`acp#/$defs/${definitionOf(frame)}`, frame.params ?? frame.result);
    expect(isValid, `${frame.method}: ${ajv.errorsText()}`).toBe(true);
  }
}
