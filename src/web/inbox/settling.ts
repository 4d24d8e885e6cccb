import { createContext, use, useEffect, useState } from "react";

const SETTLE_MS = 500;

/** Names what lies above a card, and so changes whenever the card may have moved. */
export const WhatIsAbove = createContext("");

/** True for a moment after a button has appeared or moved, when a press was aimed at what was there before. */
export function useIsSettling(neighbours: string): boolean {
  const layout = `${use(WhatIsAbove)}/${neighbours}`;
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(setSettled, SETTLE_MS, layout);
    return () => clearTimeout(timer);
  }, [layout]);
  return settled !== layout;
}
