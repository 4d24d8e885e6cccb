// What the daemon and other features may use of schedules.
export { scheduleHandlers } from "./handlers.ts";
export { Scheduler } from "./scheduler.ts";
export { ScheduleStore } from "./store.ts";
