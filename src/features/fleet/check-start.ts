// What can be checked of a run that is to start later.
import type { CheckedInput } from "../../contract/operations/index.ts";
import type { FleetRuns } from "./runs.ts";
import { firstSteps } from "./steps.ts";

/** Returns the absolute paths of the Fleet's file and of the run's folder. `here` is the caller's folder. */
export async function checkStart(
  { services: { paths } }: FleetRuns,
  { fleet, directory, args = [], overrides = [] }: CheckedInput<"fleet.run">,
  here: string | undefined,
): Promise<{ fleet: string; directory: string }> {
  const { argumentsFor, findFleet, readFleet, withOverrides } = await import("./file/index.ts");
  const found = findFleet(paths, fleet, directory, here === paths.root ? undefined : here);
  const definition = withOverrides(readFleet(found.path), overrides);
  firstSteps(definition, argumentsFor(definition, args));
  return { fleet: found.path, directory: found.directory };
}
