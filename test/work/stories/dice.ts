import { createHash } from "node:crypto";

/** All of a story's choices, which follow from its seed alone. */
export class Dice {
  private rolls = 0;

  constructor(private readonly seed: number) {}

  below(limit: number) {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.rolls++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }
  percent(likelihood: number) {
    return this.below(100) < likelihood;
  }
  pick<One>(...list: One[]) {
    return list[this.below(list.length)];
  }
  weighted<Name extends string>(weights: Partial<Record<Name, number>>) {
    return this.pick(...Object.entries<number>(weights).flatMap(([name, weight]) => Array<Name>(weight).fill(name)));
  }
  /** A line that nobody else writes, and that says whose it is. */
  line(author: "agent" | "user" | "meddler") {
    return `${author}-${this.rolls++}`;
  }
}
