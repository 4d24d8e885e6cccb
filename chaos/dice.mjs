import { createHash } from "node:crypto";

/** Each name has its own sequence, so that one user's choices do not depend on another's timing. */
export function diceFor(seed, name) {
  let rolls = 0;
  const below = (bound) => createHash("sha256").update(`${seed}/${name}/${rolls++}`).digest().readUInt32BE() % bound;
  return {
    below,
    pick: (choices) => choices[below(choices.length)],
    shuffled(choices) {
      const left = [...choices];
      return choices.map(() => left.splice(below(left.length), 1)[0]);
    },
  };
}
