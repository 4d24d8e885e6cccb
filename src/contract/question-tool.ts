/** The MCP tool through which Cockpit Agent asks a question. */
export const QUESTION_TOOL = "question";
