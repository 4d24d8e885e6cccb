import type { Operation } from "./operations/define.ts";
import { operations } from "./operations/index.ts";

/** The MCP tool that runs any other by name. */
export const ANY_TOOL = "call_tool";

export const toolNameOf = ({ name }: { name: string }): string => name.replace(/[.-]/g, "_");

export const isReadOnlyTool = (toolName: string): boolean =>
  Object.entries<Operation>(operations).some(
    ([name, { tool, changes }]) => tool && !changes && toolNameOf({ name }) === toolName,
  );
