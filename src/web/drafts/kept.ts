// What has been typed or chosen but not sent. It is kept in this window under the name of what it belongs to, such as
// `ask/ID`, and so outlives its screen, a change of language and a reload.
import { create } from "zustand";

const PREFIX = "kept/";

function stored(): Record<string, unknown> {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  return Object.fromEntries(keys.map((key) => [key.slice(PREFIX.length), JSON.parse(sessionStorage[key])]));
}

const useAll = create<Record<string, unknown>>(stored);

export const keptFor = <Value>(owner: string): Value | undefined => useAll.getState()[owner] as Value | undefined;

export const ownersUnder = (prefix: string): string[] =>
  Object.keys(useAll.getState()).filter((owner) => owner.startsWith(prefix));

/** The value must survive JSON. */
export function keep(owner: string, value: unknown): void {
  useAll.setState({ [owner]: value });
  try {
    sessionStorage.setItem(PREFIX + owner, JSON.stringify(value));
  } catch {
    // Too large for the browser's storage. It is still in memory, and a reload must not bring an older one back.
    sessionStorage.removeItem(PREFIX + owner);
  }
}

/** For a draft that has been sent or given up. */
export function discard(owner: string): void {
  useAll.setState(({ [owner]: _discarded, ...others }) => others, true);
  sessionStorage.removeItem(PREFIX + owner);
}

/** Like `useState`. It gives `blank` until the first change, and again after `discard(owner)`. */
export function useKept<Value>(owner: string, blank: Value): [Value, (value: Value) => void] {
  const value = useAll((all) => all[owner]) as Value | undefined;
  return [value ?? blank, (next) => keep(owner, next)];
}
