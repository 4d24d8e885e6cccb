/** A client of the task core, as the daemon wires it in. */
export interface Feature<Routes> {
  handlers: Routes;
  /** Called once the daemon listens. */
  start(): void;
  /** Called on an orderly stop, which waits 5 s for it at most. */
  stop(): Promise<void>;
}
