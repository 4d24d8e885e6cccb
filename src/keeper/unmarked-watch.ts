import { markOf, unmarkedMembers } from "./process-tree.ts";
import type { ProcessIdentity } from "./wire.ts";

/** Each look runs `ps`. */
const LOOK_MS = 2000;

/**
 * For a system that hides some processes' marks. Such a process is known only by its descent, which is lost when its
 * parent exits, so it is noted while that lasts. An agent speaks when it starts a command, so a quiet one is left alone.
 */
export class UnmarkedWatch {
  private timer: NodeJS.Timeout | undefined;
  private hasNews = false;

  constructor(
    private readonly folder: string,
    private readonly programPid: number,
    private readonly save: (members: ProcessIdentity[]) => void,
  ) {}

  sawActivity(): void {
    this.hasNews = true;
    this.timer ??= setTimeout(() => this.tick(), 0);
  }

  look(): void {
    try {
      this.save(unmarkedMembers(markOf(this.folder), this.programPid));
    } catch {
      // A system that is out of processes cannot run `ps`, which must not end the keeper.
    }
  }

  private tick(): void {
    this.look();
    this.timer = this.hasNews ? setTimeout(() => this.tick(), LOOK_MS) : undefined;
    this.hasNews = false;
  }
}
