// Each task's unsent text and attachments. A draft belongs to this window, and its text survives a reload.
import { create } from "zustand";
import { upload } from "../connection/session.ts";

interface Draft {
  text: string;
  files: File[];
  isOnItsWay?: boolean;
}

const useDrafts = create<Record<string, Draft>>(() => ({}));

const storageKey = (id: string): string => `draft/${id}`;

const draftOf = (id: string): Draft =>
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

/**
 * Sends a draft only once, even if its screen is closed and reopened meanwhile. The draft is cleared only after it has
 * arrived, and anything added during the send is kept.
 */
export async function sendDraft<Answer>(
  id: string,
  takesFiles: boolean,
  deliver: (text: string, media: string[] | undefined) => Promise<Answer>,
): Promise<Answer | undefined> {
  const sent = draftOf(id);
  if (sent.isOnItsWay) return undefined;
  const sentFiles = takesFiles ? sent.files : [];
  changeDraft(id, { isOnItsWay: true });
  try {
    const answer = await deliver(sent.text, await upload(sentFiles));
    const { text, files } = draftOf(id);
    changeDraft(id, {
      text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
      files: files.filter((file) => !sentFiles.includes(file)),
    });
    return answer;
  } finally {
    changeDraft(id, { isOnItsWay: false });
  }
}
