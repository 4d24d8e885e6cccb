// A job is one numbered message: "say" gets an answer, "run" first needs a command approved, and "hang" never ends.

const MARKER = /JOB-(\d+)-(say|run|hang)/g;

export const answerTo = (number) => `Done ${number}.`;

/** The numbers of the jobs that a text asks for. */
export const jobsIn = (text) => [...text.matchAll(MARKER)].map(([, number]) => Number(number));

const commandFor = (number, ledger) => `echo ${number} >> ${ledger}`;

export function promptFor({ number, kind }, agent, ledger) {
  const marker = `JOB-${number}-${kind}`;
  if (agent !== "stand-in") return marker;
  const work = { say: [], run: [{ run: commandFor(number, ledger) }], hang: [{ hang: true }] }[kind];
  return JSON.stringify([{ tool: marker }, ...work, { say: answerTo(number) }]);
}

/** Has the real agents' model do the newest job in each request. */
export function scriptJobs(model, ledger) {
  const commanded = new Set();
  model.always(({ raw }) => {
    // Thousands of whole conversations are not worth keeping.
    model.requests.length = 0;
    const [, number, kind] = [...raw.matchAll(MARKER)].at(-1) ?? [];
    if (kind === "hang") return new Promise(() => {});
    if (kind !== "run" || commanded.has(number)) return { text: answerTo(number) };
    commanded.add(number);
    return { command: commandFor(number, ledger) };
  });
}
