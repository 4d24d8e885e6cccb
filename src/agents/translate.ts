import { sentence } from "../contract/sentences/index.ts";
import type { AgentEvent } from "../core/task/agent-events.ts";
import type { Adapter, AdapterStep, AgentCommand, AgentConfig, AgentFacts } from "./adapter.ts";
import { MalformedFrame } from "./frame-checks.ts";

export type AdapterState = ReturnType<Adapter["initialState"]>;

export type AdapterInput = { kind: "greet" } | { kind: "frame"; frame: object } | AgentCommand;

export interface OutgoingLine {
  text: string;
  /** Each placeholder in the text, with the file whose bytes replace it. */
  files: Record<string, string>;
}

export interface Translation {
  state: AdapterState;
  events: AgentEvent[];
  lines: OutgoingLine[];
  facts: Partial<AgentFacts>;
  /** Why the frame was ignored as malformed. It never quotes the frame, so it is safe to log. */
  dropped?: string;
  /** What the adapter threw while it read the frame. This is a bug in Cockpit, and the frame is ignored. */
  fault?: Error;
}

/** Deeper than any protocol nests, and shallow enough that copying or storing a state cannot overflow the stack. */
const DEEPEST_FRAME = 200;

function nestsWithin(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((inner) => nestsWithin(levels - 1, inner));
}

const lineOf = (frame: object, files: OutgoingLine["files"] = {}): OutgoingLine => ({
  text: `${JSON.stringify(frame)}\n`,
  files,
});

/** Ignores a frame. If it was a request, the agent and the user are told, so that the turn does not hang in silence. */
function ignore(adapter: Adapter, state: AdapterState, frame: object, error: unknown): Translation {
  const isMalformed = error instanceof MalformedFrame;
  const cause = isMalformed ? error.message : "Cockpit failed while reading it";
  const refusal = adapter.refusalOf(frame, `Cockpit could not read this request: ${cause}`);
  const text = sentence("request_unreadable", { cause });
  return {
    state,
    events: refusal ? [{ kind: "notice", topic: "other", text, cause }] : [],
    lines: refusal ? [lineOf(refusal)] : [],
    facts: {},
    ...(isMalformed ? { dropped: cause } : { fault: error instanceof Error ? error : new Error(String(error)) }),
  };
}

/**
 * One step of an adapter, as a pure function. A frame that is dropped or causes a fault changes nothing, so the next
 * frame can still be read. A fault in a greeting or a command is thrown, so that the command fails.
 */
export function translate(
  adapter: Adapter,
  state: AdapterState,
  config: AgentConfig,
  input: AdapterInput,
): Translation {
  // A state that an earlier release stored lacks the newer fields.
  const whole = { ...adapter.initialState(), ...structuredClone(state) };
  const result: Translation = { state: whole, events: [], lines: [], facts: {} };
  let files: OutgoingLine["files"] = {};
  const step: AdapterStep<AdapterState> = {
    state: result.state,
    config,
    emit: (event) => result.events.push(event),
    write(frame) {
      result.lines.push(lineOf(frame, files));
      files = {};
    },
    base64Of({ path }) {
      const placeholder = `cockpit-media:${encodeURIComponent(path)}:`;
      files[placeholder] = path;
      return placeholder;
    },
    learn: (facts) => Object.assign(result.facts, facts),
  };
  if (input.kind === "greet") adapter.greet(step);
  else if (input.kind !== "frame") adapter.command(step, input);
  else {
    try {
      if (!nestsWithin(DEEPEST_FRAME, input.frame)) throw new MalformedFrame("the frame is nested too deeply");
      adapter.receive(step, input.frame);
    } catch (error) {
      return ignore(adapter, state, input.frame, error);
    }
  }
  return result;
}
