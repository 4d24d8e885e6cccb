// What has been typed and not sent, for each task. It belongs to this window, and its text outlives a reload.
import { create } from "zustand";

export interface Draft {
  text: string;
  files: File[];
}

const useDrafts = create<Record<string, Draft>>(() => ({}));

const storageKey = (id: string): string => `draft/${id}`;

export const draftOf = (id: string): Draft =>
  useDrafts.getState()[id] ?? { text: sessionStorage.getItem(storageKey(id)) ?? "", files: [] };

export const useDraft = (id: string): Draft => useDrafts((drafts) => drafts[id]) ?? draftOf(id);

export function changeDraft(id: string, change: Partial<Draft>): void {
  const draft = { ...draftOf(id), ...change };
  useDrafts.setState({ [id]: draft });
  try {
    if (draft.text) sessionStorage.setItem(storageKey(id), draft.text);
    else sessionStorage.removeItem(storageKey(id));
  } catch {
    // A text too large for the browser's storage is still in memory.
  }
}

export const attach = (id: string, files: Iterable<File>): void =>
  changeDraft(id, { files: [...draftOf(id).files, ...files] });

/** What was added while the message was on its way stays. */
export function dropSent(id: string, sent: Draft): void {
  const { text, files } = draftOf(id);
  changeDraft(id, {
    text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
    files: files.filter((file) => !sent.files.includes(file)),
  });
}
