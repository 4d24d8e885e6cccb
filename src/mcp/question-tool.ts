// Cockpit Agent's question tool. The user is asked while the tool call waits for permission, so by the time the tool
// runs, it only has to fetch the answer.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import * as z from "zod";
import { Client } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { release } from "../contract/built.ts";
import type { Command } from "../contract/manifest.ts";
import { QUESTION_TOOL } from "../contract/question-tool.ts";

const option = z.object({ label: z.string(), description: z.string().optional() });
const question = z.object({ question: z.string(), options: z.array(option), multiSelect: z.boolean().optional() });

export async function serveQuestionTool(commands: Command[]): Promise<undefined> {
  const client = new Client(commands, new Connection());
  const server = new McpServer({ name: "cockpit", version: release.version });
  const description = "Ask the user one or more questions, each with options, and wait for the answers.";
  server.registerTool(
    QUESTION_TOOL,
    { description, inputSchema: { questions: z.array(question).min(1) } },
    async ({ questions }) => {
      const { taskId } = await client.call("task.current", {});
      const { conversation } = await client.call("task.get", { taskId, turns: 1 });
      const record = conversation.findLast(
        ({ kind, data }) =>
          kind === "request" &&
          data.outcome === "answered" &&
          questions.every(({ question }) => data.questions?.some((asked) => asked.question === question)),
      );
      return { content: [{ type: "text", text: record?.text ?? "The question was not answered." }], isError: !record };
    },
  );
  await server.connect(new StdioServerTransport());
}
