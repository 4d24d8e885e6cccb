// The operations as MCP tools, for an agent whose sandbox keeps it from the daemon's socket.
import { loadCommands } from "../contract/built.ts";
import type { ToolSetName } from "./listing.ts";
import { questionTools } from "./question-tool.ts";
import { serve } from "./server.ts";
import { taskTools } from "./task-tools.ts";
import { allTools } from "./tools.ts";

const toolSets = { all: allTools, tasks: taskTools, question: questionTools };

export const serveToolSet = (name: ToolSetName): void => serve(toolSets[name](loadCommands()));
