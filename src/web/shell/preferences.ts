// Preferences that are stored in this browser only.
import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { Language } from "../../contract/operations/web.ts";
import { speak } from "../words/index.ts";

const defaults = {
  theme: "system" as "system" | "light" | "dark",
  language: "system" as "system" | Language,
  notifies: false,
  showsCompleted: false,
  showsPanel: true,
};

export type Preferences = typeof defaults;

export const usePreferences = create<Preferences>()(persist(() => defaults, { name: "preferences" }));

/** The language whose translations have been loaded. */
export const useLanguage = create<{ language: Language }>(() => ({ language: "en" }));

async function apply({ theme, language: chosen }: Preferences): Promise<void> {
  document.documentElement.dataset.theme = theme;
  const language = chosen !== "system" ? chosen : navigator.language.startsWith("ja") ? "ja" : "en";
  await speak(language);
  document.documentElement.lang = language;
  useLanguage.setState({ language });
}

/** If the translations cannot be loaded, the app stays in English. */
export function applyPreferences(): Promise<void> {
  usePreferences.subscribe((preferences) => void apply(preferences).catch(() => {}));
  return apply(usePreferences.getState()).catch(() => {});
}
