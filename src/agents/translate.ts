import type { AgentEvent } from "../core/agent-events.ts";
import type { Adapter, AdapterStep, AgentCommand, AgentConfig, AgentFacts } from "./adapter.ts";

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
}

/** Far more than any protocol needs, and far less than what overflows the stack when a state is copied or stored. */
const DEEPEST_FRAME = 200;

function nestsWithin(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((inner) => nestsWithin(levels - 1, inner));
}

/** One step of an adapter, as a pure function. */
export function translate(
  adapter: Adapter,
  state: AdapterState,
  config: AgentConfig,
  input: AdapterInput,
): Translation {
  const result: Translation = { state: structuredClone(state), events: [], lines: [], facts: {} };
  let files: OutgoingLine["files"] = {};
  const step: AdapterStep<AdapterState> = {
    state: result.state,
    config,
    emit: (event) => result.events.push(event),
    write(frame) {
      result.lines.push({ text: `${JSON.stringify(frame)}\n`, files });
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
  else if (nestsWithin(DEEPEST_FRAME, input.frame)) {
    try {
      adapter.receive(step, input.frame);
    } catch {
      // A frame of the wrong shape is noise, like a line that is not JSON.
      return { state, events: [], lines: [], facts: {} };
    }
  }
  return result;
}
