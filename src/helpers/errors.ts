export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const systemCodeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | null)?.code;
