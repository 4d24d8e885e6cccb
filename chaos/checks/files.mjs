// No file that an agent wrote is lost, and a rewind leaves exactly what was there.
import { isDeepStrictEqual } from "node:util";
import { fileOf } from "../jobs.mjs";

export function* checkSame(what, { wanted, found }) {
  if (!isDeepStrictEqual(wanted, found))
    yield `${what} is ${JSON.stringify(found)}, and should be ${JSON.stringify(wanted)}`;
}

/** `kept` is the closed task's folder, or else its rescue ref. A command that was killed may have emptied its file again. */
export function* checkKept({ kept, ran, tasks: [{ jobs }] }) {
  for (const { number, deaths } of jobs.filter((job) => ran.includes(job.number))) {
    const text = kept[fileOf(number)];
    if (text !== `${number}\n` && !(text === "" && deaths > 0)) yield `the file of job ${number} is lost`;
  }
}

export function* checkRewinds({ rewinds }) {
  for (const rewind of rewinds) yield* checkSame(`the folder after the rewind ${JSON.stringify(rewind.input)}`, rewind);
}
