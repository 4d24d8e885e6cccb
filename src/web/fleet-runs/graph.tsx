// A run's graph, fitted to the room that it has.

import { type ReactElement, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { FleetNode } from "../../contract/operations/fleet-views.ts";
import { type State, StateIcon, toneOf } from "../ui/status.tsx";
import { joinFacts, type Phrase, t } from "../words/index.ts";
import { type Drawing, drawWithin, INSET, NODE } from "./layout.ts";

const holdUps: Record<NonNullable<FleetNode["waitingFor"]>, State> = {
  approval: "approval",
  question: "question",
  ask: "ask",
  message: "paused",
  usage_limit: "limit",
};
const typePhrases: Record<FleetNode["type"], Phrase> = { agent: "Agent", gate: "Gate", loop: "Loop" };

export const stateOfNode = ({ status, waitingFor, type, passed }: FleetNode): State => {
  if (waitingFor) return holdUps[waitingFor];
  // A command that does not pass has failed, so this is a person's no.
  return type === "gate" && status === "completed" && passed === false ? "rejected" : status;
};

const describeNode = ({ type, iteration, passed }: FleetNode): string =>
  joinFacts(
    t(typePhrases[type]),
    iteration && t("round {count}", { count: iteration }),
    passed === false && t("not passed"),
  );

export function Graph({
  drawing,
  chosen,
  choose,
}: {
  drawing: Drawing;
  chosen: string | undefined;
  choose(id: string): void;
}): ReactElement {
  const { width, height, boxes, edges } = drawing;
  return (
    <div className="graph" style={{ width, height }}>
      <svg width={width} height={height} aria-hidden="true">
        {edges.map(({ id, path }) => (
          <path key={id} d={path} />
        ))}
      </svg>
      {boxes.map(({ node, inside, ...place }) => (
        <div key={node.id} className={`node ${toneOf(stateOfNode(node))}`} style={place}>
          <button
            type="button"
            data-node={node.id}
            style={{ height: NODE.height - 2 }}
            aria-pressed={node.id === chosen}
            onClick={() => choose(node.id)}
          >
            <StateIcon state={stateOfNode(node)} />
            <span className="grow">
              <strong className="clip">{node.title ?? node.id.split(/[.:]/).at(-1)}</strong>
              <small className="clip">{describeNode(node)}</small>
            </span>
          </button>
          {inside && (
            <div style={{ paddingLeft: INSET - 1 }}>
              <Graph drawing={inside} chosen={chosen} choose={choose} />
            </div>
          )}
        </div>
      ))}
    </div>
  );
}

/** Below this the words are hard to read, so the graph scrolls instead. */
const SMALLEST_ZOOM = 0.85;

interface Props {
  nodes: FleetNode[];
  chosen: string | undefined;
  /** The node to bring into view. */
  notable: string | undefined;
  choose(id: string): void;
}

export function Canvas({ nodes, chosen, notable, choose }: Props): ReactElement {
  const canvas = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState<number>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setRoom(entry?.contentRect.width));
    if (canvas.current) observer.observe(canvas.current);
    return () => observer.disconnect();
  }, []);
  const drawing = useMemo(() => room && drawWithin(nodes, room / SMALLEST_ZOOM), [nodes, room]);
  useEffect(() => {
    if (!notable || !room) return;
    const node = canvas.current?.querySelector(`[data-node="${CSS.escape(notable)}"]`);
    node?.scrollIntoView({ block: "center", inline: "center" });
  }, [notable, room]);
  return (
    <div ref={canvas} className="canvas">
      {room && drawing ? (
        <div style={{ zoom: Math.min(1, Math.max(SMALLEST_ZOOM, room / drawing.width)) }}>
          <Graph drawing={drawing} chosen={chosen} choose={choose} />
        </div>
      ) : null}
    </div>
  );
}
