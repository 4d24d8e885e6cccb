import { X } from "lucide-react";
import type { ReactElement } from "react";
import { create } from "zustand";
import { messageOf } from "../../helpers/errors.ts";
import { t } from "../words/index.ts";

const SHOWN_MS = 6000;
const MOST_SHOWN = 3;

interface Toast {
  text: string;
  /** Only a "good" toast disappears by itself. */
  tone: "good" | "warning" | "bad";
}

const useToasts = create<Toast[]>(() => []);
const dismiss = (toast: Toast): void => useToasts.setState((all) => all.filter((other) => other !== toast), true);

export function tell(text: string, tone: Toast["tone"] = "good"): void {
  const toast = { text, tone };
  useToasts.setState((all) => [...all.filter((other) => other.text !== text), toast].slice(-MOST_SHOWN), true);
  if (tone === "good") setTimeout(dismiss, SHOWN_MS, toast);
}

/** Shows what an answer says beside its result. */
export function tellWarnings(answer: unknown): void {
  const {
    warning,
    rescueRef,
    rescueRefs = {},
  } = (answer ?? {}) as { warning?: string; rescueRef?: string; rescueRefs?: object };
  const refs = [...new Set([rescueRef, ...Object.values(rescueRefs)])].filter(Boolean);
  if (warning) tell(warning, "warning");
  if (refs.length > 0) tell(t("Uncommitted work is saved in {refs}.", { refs: refs.join(", ") }), "warning");
}

export async function attempt(work: () => unknown): Promise<void> {
  try {
    tellWarnings(await work());
  } catch (error) {
    tell(messageOf(error), "bad");
  }
}

export function Toasts(): ReactElement {
  return (
    <div className="toasts" role="status">
      {useToasts().map((toast) => (
        <div key={toast.text} className={`toast tone-${toast.tone}`}>
          <p>{toast.text}</p>
          <button
            type="button"
            className="button quiet icon-only"
            aria-label={t("Dismiss")}
            onClick={() => dismiss(toast)}
          >
            <X aria-hidden />
          </button>
        </div>
      ))}
    </div>
  );
}
