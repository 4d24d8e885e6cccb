/** The MCP tool through which Cockpit Agent asks a question. */
export const QUESTION_TOOL = "question";

/** Starts the conversation's record of an answer, which that tool reads back. */
export const ANSWER_RECORD = "Answered by";
