/** Standard error is daemon.log, or a service manager's journal. */
export function log(message: string, error: unknown): void {
  console.error(new Date().toISOString(), `${message}:`, error);
}
