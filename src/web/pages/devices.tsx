import { Pencil, QrCode } from "lucide-react";
import type { ReactElement } from "react";
import { renderSVG } from "uqr";
import type { Device } from "../../contract/operations/web.ts";
import { useSession } from "../connection/session.ts";
import { act, useRead } from "../connection/socket.ts";
import { Button, QuietButton } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { askFor, askForName, closeDialog, showDialog } from "../ui/dialogs.tsx";
import { nameField } from "../ui/fields.tsx";
import { Entry, LoadedList, Section } from "../ui/page.tsx";
import { formatTime, t } from "../words/index.ts";

async function showLink(origin: string): Promise<void> {
  const { url } = await act("web.link", { origin });
  const content = (
    <div className="stack">
      <img
        className="qr"
        src={`data:image/svg+xml,${encodeURIComponent(renderSVG(url, { border: 2 }))}`}
        alt={t("Sign-in link")}
      />
      <Code text={url} />
      <p>{t("The link signs one browser in, within five minutes.")}</p>
    </div>
  );
  showDialog({ title: t("Sign-in link"), content });
}

const rename = ({ id: deviceId, name: now }: Device): void =>
  askForName(t("Rename"), nameField(), now, (name) => act("web.rename", { deviceId, name }));

const signOut = ({ id, name }: Device): void =>
  askFor({
    title: name,
    text: t("It is signed out at once, and needs a new link to come back."),
    verb: t("Sign out"),
    isDangerous: true,
    submit() {
      // Revoking this very device closes its connection, so no answer will come.
      if (id === useSession.getState().credential?.deviceId) closeDialog();
      return act("web.revoke", { deviceId: id });
    },
  });

export function Devices({ origins }: { origins: string[] }): ReactElement {
  const ownId = useSession(({ credential }) => credential?.deviceId);
  return (
    <Section title={t("Devices")}>
      <LoadedList query={useRead("web.devices", {})}>
        {({ devices }) =>
          devices.map((device) => (
            <Entry
              key={device.id}
              title={device.name}
              detail={`${device.id === ownId ? t("This device") : formatTime(device.lastSeenAt)} · ${device.origin}`}
            >
              <QuietButton
                icon={Pencil}
                label={t("Rename {name}", { name: device.name })}
                onClick={() => rename(device)}
              />
              <Button onClick={() => signOut(device)}>{t("Sign out")}</Button>
            </Entry>
          ))
        }
      </LoadedList>
      {origins.length === 0 && (
        <p className="faint">
          {t("To add a phone, put a TLS front before this port, and enter its address under Remote use.")}
        </p>
      )}
      <div className="row wrap">
        {origins.map((origin) => (
          <Button key={origin} icon={QrCode} run={() => showLink(origin)}>
            {t("Add a device through {host}", { host: new URL(origin).host })}
          </Button>
        ))}
      </div>
    </Section>
  );
}
