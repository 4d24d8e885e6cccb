import { Folders, Inbox, ListTree, type LucideIcon, Plus, Settings, UsersRound, Webhook, Workflow } from "lucide-react";
import type { Phrase } from "../words/index.ts";

export const places = {
  inbox: [Inbox, "Inbox"],
  tasks: [ListTree, "Tasks"],
  new: [Plus, "New task"],
  fleet: [Workflow, "Fleet"],
  projects: [Folders, "Projects"],
  accounts: [UsersRound, "Accounts"],
  hooks: [Webhook, "Hooks"],
  settings: [Settings, "Settings"],
} satisfies Record<string, [LucideIcon, Phrase]>;

export type Place = keyof typeof places;

export const otherPlaces: Place[] = ["fleet", "projects", "accounts", "hooks", "settings"];
