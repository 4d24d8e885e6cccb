import type { ConversationItem } from "./items.ts";

/** An item whose id is already known continues the earlier item's text, and replaces its data. */
export function joinItems(first: ConversationItem[], second: ConversationItem[]): ConversationItem[] {
  const items = new Map(first.map((item) => [item.id, item]));
  for (const item of second) {
    const beginning = items.get(item.id);
    items.set(
      item.id,
      beginning
        ? { ...item, role: beginning.role, createdAt: beginning.createdAt, text: beginning.text + item.text }
        : item,
    );
    if (item.replaces) items.delete(item.replaces);
  }
  return [...items.values()];
}
