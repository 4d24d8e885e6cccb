// What other features may use of Hooks.
export { HookStore } from "./store.ts";
