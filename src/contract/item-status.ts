// Apart from items.ts, so that the command line can use it without loading the schemas.
import type { ItemStatus, TypedData } from "./items.ts";

export const statusOf = ({ data }: TypedData): ItemStatus | null => ("status" in data ? data.status : null);
