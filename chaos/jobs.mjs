// A job is one numbered message: "say" gets an answer, "run" first needs a command approved, and "hang" never ends.
// A job with a `script` has the stand-in run that, unasked.

const MARKER = /JOB-(\d+)-(say|run|hang)/g;

export const answerTo = (number) => `Done ${number}.`;

export const fileOf = (number) => `job-${number}`;

/** A prompt may quote earlier jobs, as a handover does. */
export function newestJobIn(text) {
  const newest = [...text.matchAll(MARKER)].at(-1);
  return newest && { number: Number(newest[1]), kind: newest[2], textBefore: text.slice(0, newest.index) };
}

const commandFor = (number, ledger) => `echo ${number} > ${fileOf(number)} && echo ${number} >> ${ledger}`;

export function promptFor({ number, kind, script, ledger }, agent) {
  const marker = `JOB-${number}-${kind}`;
  if (agent !== "stand-in") return marker;
  const work = {
    say: script ? [{ shell: script }] : [],
    run: [{ run: commandFor(number, ledger) }],
    hang: [{ hang: true }],
  };
  return JSON.stringify([{ tool: marker }, ...work[kind], { say: answerTo(number) }]);
}

/** Has the real agents' model do the newest job in each request. It asks for a job's command once. */
export function scriptJobs(model, ledgers) {
  model.always(({ raw }) => {
    // Thousands of whole conversations are not worth keeping.
    model.requests.length = 0;
    const { number, kind } = newestJobIn(raw) ?? {};
    const ledger = ledgers.get(number);
    if (kind === "hang") return new Promise(() => {});
    return ledgers.delete(number) ? { command: commandFor(number, ledger) } : { text: answerTo(number) };
  });
}
