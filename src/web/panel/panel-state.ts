// What the side panel shows, which the conversation can also choose.
import { create } from "zustand";

interface PanelState {
  /** It stays from task to task. */
  tab: string;
  /** By task, the turn that Changes shows. Without one, it shows all changes. */
  turns: Record<string, string>;
  /** Counts the times that something asked for the panel to open. */
  openings: number;
}

export const usePanel = create<PanelState>(() => ({ tab: "first", turns: {}, openings: 0 }));

export const chooseTurn = (taskId: string, turn: string): void =>
  usePanel.setState(({ turns }) => ({ turns: { ...turns, [taskId]: turn } }));

export function showChangesOf(taskId: string, turn: number): void {
  chooseTurn(taskId, String(turn));
  usePanel.setState(({ openings }) => ({ tab: "first", openings: openings + 1 }));
}
