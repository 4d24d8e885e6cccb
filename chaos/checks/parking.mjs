// A parked task has no process to lose, and wakes with its session.
import { checkSame } from "./files.mjs";

export function* checkParked({ parked: { before, after }, deliveries }) {
  yield* checkSame("the parked task", { wanted: before, found: after });
  if (new Set(deliveries.map(({ session }) => session)).size > 1) yield "the parked task woke in another session";
}
