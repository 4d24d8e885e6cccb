import type { Client } from "../../client/client.ts";
import type { OperationName, Output } from "../../contract/operations/index.ts";
import type { Values } from "../parse.ts";

/** How a person sees an operation's answer. */
export type Views = { [Name in OperationName]?: (data: Output<Name>) => string };

/** Commands that show live progress. Each returns true if it has handled the command. */
export type Watchers = { [Name in OperationName]?: (client: Client, input: Values) => Promise<boolean> };
