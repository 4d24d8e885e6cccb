import { type ReactElement, useState } from "react";
import { useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import { useAgents } from "../connection/tasks.ts";
import { setNotifying } from "../shell/notifications.ts";
import { type Preferences, usePreferences } from "../shell/preferences.ts";
import { Button } from "../ui/button.tsx";
import { type Field, Fields, type Values } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Page, Section } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { attempt, tell } from "../ui/toasts.tsx";
import { t } from "../words/index.ts";
import { Devices } from "./devices.tsx";
import { type SettingField, settingSections, textOfSetting, valueOfSetting } from "./setting-fields.ts";

function ThisDevice(): ReactElement {
  const { theme, language, notifies } = usePreferences();
  const fields: Field[] = [
    {
      name: "theme",
      label: t("Theme"),
      options: [
        ["system", t("As the system")],
        ["light", t("Light theme")],
        ["dark", t("Dark theme")],
      ],
    },
    {
      name: "language",
      label: t("Language"),
      options: [
        ["system", t("As the system")],
        ["en", "English"],
        ["ja", "日本語"],
      ],
    },
    { name: "notifies", label: t("Notify me when a task needs someone"), kind: "check" },
  ];
  function change({ notifies: ticked, ...looks }: Values): void {
    usePreferences.setState(looks as Partial<Preferences>);
    if (Boolean(ticked) !== notifies) void attempt(() => setNotifying(!notifies));
  }
  return (
    <Section title={t("This device")}>
      <Fields fields={fields} values={{ theme, language, notifies: notifies ? "yes" : "" }} onChange={change} />
    </Section>
  );
}

/** Only what was edited is saved, so a change made elsewhere meanwhile stays. */
function SettingsForm({
  title,
  fields,
  stored,
  reload,
}: {
  title: string;
  fields: SettingField[];
  stored: Record<string, unknown>;
  reload(): unknown;
}): ReactElement {
  const [edits, setEdits] = useState<Values>({});
  const saved = Object.fromEntries(fields.map((field) => [field.name, textOfSetting(field, stored[field.name])]));
  const edit = (values: Values): void =>
    setEdits(Object.fromEntries(Object.entries(values).filter(([name, text]) => text !== saved[name])));
  async function save(): Promise<void> {
    for (const field of fields.filter(({ name }) => name in edits)) {
      const [key, value] = [field.name, valueOfSetting(field, edits[field.name] ?? "")];
      await (value === undefined ? act("settings.reset", { key }) : act("settings.set", { key, value }));
    }
    await reload();
    setEdits({});
    tell(t("Saved."));
  }
  return (
    <Section title={title}>
      <Form className="stack" submit={save}>
        <Fields fields={fields} values={{ ...saved, ...edits }} onChange={edit} />
        {Object.keys(edits).length > 0 && (
          <div className="row">
            <Button type="submit" look="primary">
              {t("Save")}
            </Button>
            <Button onClick={() => setEdits({})}>{t("Cancel")}</Button>
          </div>
        )}
      </Form>
    </Section>
  );
}

export default function Settings(): ReactElement {
  const agents = useAgents() ?? [];
  const query = useRead("settings.list", {});
  return (
    <Page title={t("Settings")}>
      <div className="settings">
        <ThisDevice />
        <Loaded query={query}>
          {(stored) => (
            <>
              {settingSections(agents, stored).map(([title, fields]) => (
                <SettingsForm key={title} title={title} fields={fields} stored={stored} reload={query.refetch} />
              ))}
              <Devices origins={stored["web.allowedOrigins"] as string[]} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}
