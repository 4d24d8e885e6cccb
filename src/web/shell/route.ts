import { useSyncExternalStore } from "react";

function subscribe(onChange: () => void): () => void {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

/** `#task/ID` is the screen "task" with the subject ID. `#task/ID/ITEM` also names a part of it. */
export function useRoute(): { screen: string; subject: string | undefined; part: string | undefined } {
  const [screen, subject, part] = useSyncExternalStore(subscribe, () => location.hash)
    .slice(1)
    .split("/");
  return {
    screen: screen || "inbox",
    subject: subject || undefined,
    part: new URLSearchParams(`part=${part ?? ""}`).get("part") || undefined,
  };
}

export function go(path: string): void {
  location.hash = path;
}
