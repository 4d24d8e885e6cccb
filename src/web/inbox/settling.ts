import { createContext, use, useEffect, useState } from "react";

const SETTLE_MS = 500;

/** Identifies the items above a card, so it changes whenever the card may have moved. */
export const WhatIsAbove = createContext("");

/** True just after a button has appeared or moved. A press in that moment was aimed at whatever was there before. */
export function useIsSettling(neighbours: string): boolean {
  const layout = `${use(WhatIsAbove)}/${neighbours}`;
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(setSettled, SETTLE_MS, layout);
    return () => clearTimeout(timer);
  }, [layout]);
  return settled !== layout;
}
