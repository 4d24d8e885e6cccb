import {
  CalendarClock,
  Folders,
  Inbox,
  ListTree,
  type LucideIcon,
  Plus,
  Settings,
  Sunrise,
  UsersRound,
  Webhook,
  Workflow,
} from "lucide-react";
import type { Phrase } from "../words/japanese.ts";

export const screens = {
  inbox: [Inbox, "Inbox"],
  digest: [Sunrise, "Digest"],
  tasks: [ListTree, "Tasks"],
  new: [Plus, "New task"],
  fleet: [Workflow, "Fleet"],
  schedules: [CalendarClock, "Schedules"],
  projects: [Folders, "Projects"],
  accounts: [UsersRound, "Accounts"],
  hooks: [Webhook, "Hooks"],
  settings: [Settings, "Settings"],
} satisfies Record<string, [LucideIcon, Phrase]>;

export type ScreenName = keyof typeof screens;

export const otherScreens: ScreenName[] = ["fleet", "schedules", "projects", "accounts", "hooks", "settings"];
