import type { ReactElement } from "react";
import type { FleetNode } from "../../contract/operations/fleet-views.ts";
import { type State, StateIcon, toneOf } from "../ui/status.tsx";
import { type Phrase, t } from "../words/index.ts";
import { type Drawing, INSET, NODE } from "./layout.ts";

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
  [t(typePhrases[type]), iteration && t("round {count}", { count: iteration }), passed === false && t("not passed")]
    .filter(Boolean)
    .join(" · ");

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
