// What has been typed and not sent, for each task. It belongs to this window, and its text outlives a reload.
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
 * A draft is on its way only once, even if its screen is left and opened again. It stays until it has arrived, and so
 * does what was added meanwhile.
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
