// Fits a run's graph to the room that it has, and keeps what matters in view.
import { type ReactElement, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { FleetNode } from "../../contract/operations/fleet-views.ts";
import { Graph } from "./graph.tsx";
import { drawWithin } from "./layout.ts";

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
