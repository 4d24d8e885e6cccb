// The files that a page or a Markdown file refers to.

/** Null for a reference that is no file, such as an address. `top` is the folder that a leading slash means. */
export function pathOf(reference: string, from: string, top = folderOf(from)): string | null {
  const [encoded = ""] = reference.trim().split(/[?#]/);
  if (encoded === "" || /^([a-z][a-z\d+.-]*:|\/\/)/i.test(encoded)) return null;
  const path = decoded(encoded);
  return path.startsWith("/") ? top + path.slice(1) : folderOf(from) + path;
}

export const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);

/** A percent sign that begins no escape stands for itself. */
export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
