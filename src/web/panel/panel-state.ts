// What the side panel shows, which the conversation and the inbox can also choose. It outlives a reload of its window.
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import { usePreferences } from "../shell/preferences.ts";
import { go } from "../shell/route.ts";

export interface FilePath {
  names: string[];
  isFolder: boolean;
}

interface PanelState {
  /** The same for every task. "first" is Changes, or Studio for a studio. */
  tab: string;
  /** By task, the turn that Changes shows. Without one, it shows all changes. */
  turns: Record<string, string>;
  /** By task, the folder or file that Files shows. */
  places: Record<string, FilePath>;
  /** The task whose panel was asked for, until its screen is left. */
  openFor: string | null;
}

export const usePanel = create<PanelState>()(
  persist((): PanelState => ({ tab: "first", turns: {}, places: {}, openFor: null }), {
    name: "panel",
    storage: createJSONStorage(() => sessionStorage),
  }),
);

addEventListener("hashchange", () => {
  const { openFor } = usePanel.getState();
  if (openFor && location.hash !== `#task/${openFor}`) usePanel.setState({ openFor: null });
});

/** Below this width the panel replaces the conversation. The style sheets use the same width. */
const hasRoomForPanel = (): boolean => matchMedia("(min-width: 1100px)").matches;

export function usePanelIsOpen(taskId: string): [isOpen: boolean, toggle: () => void] {
  const isAskedFor = usePanel(({ openFor }) => openFor === taskId);
  const isPreferred = usePreferences(({ showsPanel }) => showsPanel);
  const isOpen = isAskedFor || (isPreferred && hasRoomForPanel());
  function toggle(): void {
    if (hasRoomForPanel()) usePreferences.setState({ showsPanel: !isOpen });
    usePanel.setState({ openFor: isOpen ? null : taskId });
  }
  return [isOpen, toggle];
}

export function showConversation(): void {
  if (!hasRoomForPanel()) usePanel.setState({ openFor: null });
}

export const chooseTurn = (taskId: string, turn: string): void =>
  void usePanel.setState(({ turns }) => ({ turns: { ...turns, [taskId]: turn } }));

export const choosePath = (taskId: string, place: FilePath): void =>
  void usePanel.setState(({ places }) => ({ places: { ...places, [taskId]: place } }));

/** Without a turn, it shows all changes. */
export function showChangesOf(taskId: string, turn?: number): void {
  chooseTurn(taskId, String(turn ?? ""));
  usePanel.setState({ tab: "first", openFor: taskId });
  go(`task/${taskId}`);
}
