// A hook gets one event for each report, in order. Only a kill of its command repeats one, with the same `eventId`.
import { checkExecutions, isLostTwice } from "./deaths.mjs";
import { checkSame } from "./files.mjs";

export function* checkHooks({ hooks }) {
  for (const { event, owed, received, runs, executions } of hooks) {
    const distinct = received.filter(({ eventId }, index) => eventId !== received[index - 1]?.eventId);
    // A command that failed may have been killed before it read its event.
    const isDue = (seq) => runs[owed.indexOf(seq)]?.status !== "failed";
    const reports = { wanted: owed.filter(isDue), found: distinct.map(({ seq }) => seq).filter(isDue) };
    yield* checkSame(`the list of reports that ${event} fired for`, reports);
    yield* checkExecutions(`the hook on ${event}`, executions);
    if (runs.length !== owed.length) yield `the hook on ${event} lists ${runs.length} runs, for ${owed.length} reports`;
    for (const { status, output, strikes } of runs) {
      if (status !== "succeeded" && !isLostTwice(output, strikes))
        yield `a run on ${event} ended as ${status}: ${output}`;
    }
  }
}
