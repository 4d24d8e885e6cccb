export const KB = 1024;
export const MB = 1024 * KB;

export function formatBytes(bytes: number): string {
  if (bytes >= 1024 * MB) return `${bytes / (1024 * MB)} GB`;
  return bytes >= MB ? `${bytes / MB} MB` : `${bytes / KB} KB`;
}
