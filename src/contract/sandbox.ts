import * as z from "zod";

export const sandboxView = z.object({ allowedHosts: z.array(z.string()) });

export type SandboxView = z.infer<typeof sandboxView>;
