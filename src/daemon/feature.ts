/** A client of the task core, as the daemon wires it in. */
export interface Feature<Routes> {
  handlers: Routes;
  /** Called once the daemon listens. */
  start(): void;
  /** Ends its processes that would outlive the daemon. `daemon stop --agents` calls it before it ends the agents. */
  halt?(): Promise<unknown>;
  /** Called on an orderly stop, which waits 5 s for it at most. */
  stop?(): Promise<void>;
}
