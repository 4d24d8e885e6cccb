/** The MCP tool that runs any other by name. */
export const ANY_TOOL = "call_tool";

/** The MCP tool that describes the others. */
export const HELP_TOOL = "tool_help";
export const SEE_HELP = `${HELP_TOOL} lists them.`;

export const toolNameOf = ({ name }: { name: string }): string => name.replace(/[.-]/g, "_");

/** The MCP tool through which Cockpit Agent asks a question. */
export const QUESTION_TOOL = "question";
