// Preloaded into the daemon, whose wall clock it sets ahead by the milliseconds in the file $CLOCK_FILE.
// Timers are not told, just as when a machine sleeps. Only the long one that wakes to read the clock is shortened.
const { readFileSync } = require("node:fs");
const timers = require("node:timers/promises");

const RealDate = Date;
const now = () => RealDate.now() + Number(readFileSync(process.env.CLOCK_FILE, "utf8"));

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [now()], subclass),
  get: (target, name) => (name === "now" ? now : target[name]),
});

const shortened = (delay) => (delay === 30_000 ? 50 : delay);
const [realSetTimeout, realDelay] = [setTimeout, timers.setTimeout];
globalThis.setTimeout = (callback, delay, ...args) => realSetTimeout(callback, shortened(delay), ...args);
timers.setTimeout = (delay, ...args) => realDelay(shortened(delay), ...args);
