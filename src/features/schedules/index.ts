// What other features may use of schedules.
export { ScheduleStore } from "./store.ts";
