import { Ellipsis } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import { type ReactElement, type ReactNode, useRef } from "react";
import { t } from "../words/index.ts";
import { QuietButton } from "./button.tsx";
import { attempt } from "./toasts.tsx";

export interface Action {
  label: string;
  run(): unknown;
  isDangerous?: boolean;
}

/** Keeps the actions whose condition holds. */
export const offered = (...actions: (Action | false | null | undefined | "")[]): Action[] =>
  actions.filter((action): action is Action => Boolean(action));

export function Menu({ label, groups }: { label: string; groups: Action[][] }): ReactElement {
  const chosen = useRef<Action | null>(null);
  const trigger = useRef<HTMLButtonElement>(null);
  // The action runs once the focus is back on the button, so that a dialog can return it there.
  function runChosen(event: Event): void {
    const action = chosen.current;
    chosen.current = null;
    if (!action) return;
    event.preventDefault();
    trigger.current?.focus();
    void attempt(action.run);
  }
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>
        <QuietButton ref={trigger} icon={Ellipsis} label={label} />
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          className="menu"
          align="end"
          sideOffset={4}
          collisionPadding={8}
          loop
          onCloseAutoFocus={runChosen}
        >
          {groups
            .filter((group) => group.length > 0)
            .map((group) => (
              <DropdownMenu.Group key={group[0]?.label}>
                {group.map((action) => (
                  <DropdownMenu.Item
                    key={action.label}
                    className={action.isDangerous ? "dangerous" : undefined}
                    onSelect={() => {
                      chosen.current = action;
                    }}
                  >
                    {action.label}
                  </DropdownMenu.Item>
                ))}
              </DropdownMenu.Group>
            ))}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

/** The menu of a list's entry. */
export function EntryMenu({ name, actions, remove }: { name: string; actions: Action[]; remove: Action }): ReactNode {
  return <Menu label={t("Menu of {name}", { name })} groups={[actions, [remove]]} />;
}
