import type { Input, OperationName } from "../../contract/operations/index.ts";

/** Carries out `mcp` or `mcp question`. */
export async function serveTools(name: OperationName, { tools = "all" }: Input<"mcp">): Promise<void> {
  (await import("../../mcp/main.ts")).serveToolSet(name === "mcp.question" ? "question" : tools);
}
