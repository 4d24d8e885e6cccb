import { Command } from "lucide-react";
import type { ReactElement } from "react";
import { QuietButton } from "../ui/button.tsx";
import { t } from "../words/index.ts";
import { useRoute } from "./route.ts";
import { otherScreens, type ScreenName, screens } from "./screens.ts";
import { openPalette } from "./shortcuts.tsx";
import { TaskTree } from "./task-tree.tsx";

function ScreenLink({ name, count = 0 }: { name: ScreenName; count?: number }): ReactElement {
  const [Icon, phrase] = screens[name];
  const { screen } = useRoute();
  return (
    <a className="place" href={`#${name}`} aria-current={screen === name ? "page" : undefined}>
      <Icon aria-hidden />
      <span>{t(phrase)}</span>
      {count > 0 && <b className="count">{count}</b>}
    </a>
  );
}

export function Sidebar({ waiting }: { waiting: number }): ReactElement {
  return (
    <nav className="sidebar" aria-label={t("Tasks")}>
      <div className="bar">
        <img src="/icon.svg" alt="" width={20} height={20} />
        <strong className="grow">Cockpit</strong>
        <QuietButton
          icon={Command}
          label={t("Command palette")}
          aria-keyshortcuts="Control+K Meta+K"
          onClick={openPalette}
        />
      </div>
      <div className="first-places">
        <ScreenLink name="inbox" count={waiting} />
        <ScreenLink name="digest" />
        <ScreenLink name="new" />
      </div>
      <TaskTree />
      <div className="other-places">
        {otherScreens.map((name) => (
          <ScreenLink key={name} name={name} />
        ))}
      </div>
    </nav>
  );
}

export const PhoneBar = ({ waiting }: { waiting: number }): ReactElement => (
  <nav className="phone-bar" aria-label={t("Screens")}>
    <ScreenLink name="inbox" count={waiting} />
    <ScreenLink name="digest" />
    <ScreenLink name="tasks" />
    <ScreenLink name="new" />
  </nav>
);
