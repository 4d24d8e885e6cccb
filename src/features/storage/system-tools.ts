import type { Environment } from "../../helpers/environment.ts";

/** For `du` and `find`: the system's own copies first, and complaints in English. */
export const SYSTEM_TOOLS: Environment = { PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: "C" };
