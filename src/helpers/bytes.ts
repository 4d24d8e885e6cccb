export const KB = 1024;
export const MB = 1024 * KB;

export function formatBytes(bytes: number): string {
  const inUnits = (unit: number): number => Number((bytes / unit).toFixed(1));
  if (bytes >= 1024 * MB) return `${inUnits(1024 * MB)} GB`;
  return bytes >= MB ? `${inUnits(MB)} MB` : `${inUnits(KB)} KB`;
}
