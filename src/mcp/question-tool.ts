// Cockpit Agent's question tool. The user is asked while the tool call waits for permission, so by the time the tool
// runs, it only has to fetch the answer.
import { Client } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { invalidArgument } from "../contract/errors.ts";
import type { Command } from "../contract/manifest.ts";
import { QUESTION_TOOL } from "../contract/question-tool.ts";
import type { ToolSet } from "./server.ts";
import { listedTools } from "./tools.ts";

export const questionTools = (commands: Command[]): ToolSet => ({
  tools: listedTools("question"),
  async call({ name, given: { questions } }, signal) {
    if (name !== QUESTION_TOOL || !Array.isArray(questions) || questions.length === 0) {
      throw invalidArgument(`Call ${QUESTION_TOOL} with a list of one or more questions.`);
    }
    const client = new Client(commands, new Connection({ signal }));
    const { taskId } = await client.call("task.current", {});
    const { conversation } = await client.call("task.get", { taskId, turns: 1 });
    const record = conversation.findLast(
      ({ kind, data }) =>
        kind === "request" &&
        data.outcome === "answered" &&
        questions.every((one) => data.questions?.some((asked) => asked.question === one?.question)),
    );
    return { content: [{ type: "text", text: record?.text ?? "The question was not answered." }], isError: !record };
  },
});
