// An MCP server with one tool, which asks its user to fill in a form and returns what came back.
import { createInterface } from "node:readline";

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const requestedSchema = {
  type: "object",
  properties: { stage: { type: "string", enum: ["staging", "production"] }, copies: { type: "integer" } },
  required: ["stage", "copies"],
};
const tool = { name: "deploy", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
let callId;

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "forms", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") {
    send({ id, result: { tools: [tool] } });
  } else if (method === "tools/call") {
    callId = id;
    send({ id: "form", method: "elicitation/create", params: { message: "Where to?", requestedSchema } });
  } else if (id === "form") {
    const text = `${result.action} ${result.content?.stage} ${result.content?.copies + 1}`;
    send({ id: callId, result: { content: [{ type: "text", text }] } });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "Method not found" } });
  }
}
