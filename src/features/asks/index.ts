// What other features may use of Asks.
export { Asks, newAskId } from "./asks.ts";
