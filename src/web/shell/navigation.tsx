import { Command } from "lucide-react";
import type { ReactElement } from "react";
import { Button } from "../ui/button.tsx";
import { t } from "../words/index.ts";
import { otherPlaces, type Place, places } from "./places.ts";
import { useRoute } from "./route.ts";
import { openPalette } from "./shortcuts.tsx";
import { TaskTree } from "./task-tree.tsx";

function PlaceLink({ place, count = 0 }: { place: Place; count?: number }): ReactElement {
  const [Icon, phrase] = places[place];
  const { screen } = useRoute();
  return (
    <a className="place" href={`#${place}`} aria-current={screen === place ? "page" : undefined}>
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
        <Button
          look="quiet"
          icon={Command}
          label={t("Command palette")}
          aria-keyshortcuts="Control+K Meta+K"
          onClick={openPalette}
        />
      </div>
      <div className="first-places">
        <PlaceLink place="inbox" count={waiting} />
        <PlaceLink place="digest" />
        <PlaceLink place="new" />
      </div>
      <TaskTree />
      <div className="other-places">
        {otherPlaces.map((place) => (
          <PlaceLink key={place} place={place} />
        ))}
      </div>
    </nav>
  );
}

export const PhoneBar = ({ waiting }: { waiting: number }): ReactElement => (
  <nav className="phone-bar" aria-label={t("Screens")}>
    <PlaceLink place="inbox" count={waiting} />
    <PlaceLink place="digest" />
    <PlaceLink place="tasks" />
    <PlaceLink place="new" />
  </nav>
);
