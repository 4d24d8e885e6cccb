// The file .cockpit/worktree.json, which says how a worktree is made ready.

import * as z from "zod";
import { limits } from "./limits.ts";

const insideRepository = z.string().regex(/^(?!\/|:|(.*\/)?\.\.(\/|$))./, "must be a path inside the repository");

const trimmed = (text: string | null | undefined): string | null => text?.trim() || null;

const script = z.string().max(limits.commandBytes).nullish().transform(trimmed);

export const recipeSchema = z.strictObject({
  $schema: z.string().optional(),
  copy: z.array(insideRepository).default([]),
  setup: z.string().nullish().transform(trimmed),
  verify: script,
  run: script,
  teardown: script,
});

export interface Recipe {
  /** The checkout whose ignored files are copied. */
  source: string;
  copy: string[];
  setup: string | null;
  verify?: string | null;
  run?: string | null;
  teardown?: string | null;
  /** By default they are copied from `source` or else fetched. `local` never fetches. */
  submodules?: "local" | "none";
}
