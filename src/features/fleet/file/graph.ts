// A definition's nodes as one flat list, and which other nodes' results each may read.
import type { Definition, NodeSpec } from "./schema.ts";

export interface GraphNode {
  /** The node's id, prefixed with its loop's id if it is in a loop. */
  key: string;
  id: string;
  loop: string | null;
  /** The keys of the sibling nodes that it needs. */
  needs: string[];
  spec: NodeSpec;
  path: string[];
}

export const needsOf = ({ needs = [] }: NodeSpec): string[] => [needs].flat();

/** A loop's condition runs as a command gate after all the loop's nodes. Its key cannot clash with a node's id. */
export const untilKeyOf = (loop: string): string => `${loop}:until`;

export class Graph {
  readonly nodes = new Map<string, GraphNode>();

  constructor(definition: Definition) {
    this.add(definition.nodes, null, ["nodes"]);
  }

  node(key: string): GraphNode {
    const node = this.nodes.get(key);
    if (!node) throw new Error(`The Fleet has no node ${key}`);
    return node;
  }

  inside(loop: string): GraphNode[] {
    return [...this.nodes.values()].filter((node) => node.loop === loop);
  }

  /** The nodes that this one depends on, nearest first. In a dependency cycle, that includes the node itself. */
  upstreamOf({ needs, loop }: GraphNode): GraphNode[] {
    const keys = new Set([...needs, ...(loop ? this.node(loop).needs : [])]);
    for (const key of keys) for (const need of this.node(key).needs) keys.add(need);
    return [...keys].map((key) => this.node(key));
  }

  /**
   * Which node `needs.ID` refers to. A follow-up may also read the other nodes of its loop, from the last iteration.
   */
  visibleTo(node: GraphNode, isFollowUp = false): Map<string, GraphNode> {
    const upstream = this.upstreamOf(node);
    const inLoops = upstream.flatMap(({ key, spec }) => (spec.type === "loop" ? this.inside(key) : []));
    const beside = isFollowUp && node.loop ? this.inside(node.loop) : [];
    return new Map([...beside, ...upstream, ...inLoops].reverse().map((one) => [one.id, one]));
  }

  private add(specs: Record<string, NodeSpec>, loop: string | null, path: string[]): void {
    const keyOf = (id: string): string => (loop ? `${loop}.${id}` : id);
    for (const [id, spec] of Object.entries(specs)) {
      const needs = needsOf(spec).filter((need) => Object.hasOwn(specs, need));
      this.nodes.set(keyOf(id), { key: keyOf(id), id, loop, needs: needs.map(keyOf), spec, path: [...path, id] });
      if (spec.type !== "loop") continue;
      this.add(spec.nodes, id, [...path, id, "nodes"]);
      const key = untilKeyOf(id);
      const until: NodeSpec = { type: "gate", gate: "command", run: spec.until.run };
      const all = this.inside(id).map((inner) => inner.key);
      this.nodes.set(key, { key, id: key, loop: id, needs: all, spec: until, path: [...path, id, "until"] });
    }
  }
}
