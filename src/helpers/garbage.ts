let collect: (() => void) | undefined;

/** Left alone, V8 lets the remains of several huge texts pile up before it collects any. */
export async function collectGarbage(): Promise<void> {
  if (!collect) {
    const [v8, vm] = await Promise.all([import("node:v8"), import("node:vm")]);
    v8.setFlagsFromString("--expose-gc");
    collect = vm.runInNewContext("gc") as () => void;
  }
  collect();
}
