import { useSyncExternalStore } from "react";

function subscribe(onChange: () => void): () => void {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

/** `#task/ID` is the screen "task" with the subject ID. */
export function useRoute(): { screen: string; subject: string | undefined } {
  const [screen, subject] = useSyncExternalStore(subscribe, () => location.hash)
    .slice(1)
    .split("/");
  return { screen: screen || "inbox", subject: subject || undefined };
}

export function go(path: string): void {
  location.hash = path;
}
