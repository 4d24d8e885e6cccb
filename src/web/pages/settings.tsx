import type { ReactElement } from "react";
import { create } from "zustand";
import { useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import { useAgents } from "../connection/tasks.ts";
import { discard } from "../drafts/kept.ts";
import { setNotifying } from "../shell/notifications.ts";
import { type Preferences, usePreferences } from "../shell/preferences.ts";
import { Button } from "../ui/button.tsx";
import { type Field, Fields, type Values } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Page, Section } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { attempt, tell } from "../ui/toasts.tsx";
import { useEdits } from "../ui/use-edits.ts";
import { t } from "../words/index.ts";
import { Devices } from "./devices.tsx";
import { API_KEY, settingSections, textOfSetting, updateFor } from "./setting-fields.ts";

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

const OWNER = "settings";

/** A key that is being typed stays out of the browser's storage, and so does not outlive a reload. */
const useNewKey = create<string>(() => "");

function forgetEdits(): void {
  discard(OWNER);
  useNewKey.setState("", true);
}

/** Only what was edited is saved, so a change made elsewhere meanwhile stays. */
function SettingsForm({ stored, reload }: { stored: Record<string, unknown>; reload(): unknown }): ReactElement {
  const sections = settingSections(useAgents() ?? [], stored);
  const fields = sections.flatMap(([, own]) => own);
  const saved = Object.fromEntries(fields.map((field) => [field.name, textOfSetting(field, stored)]));
  const [kept, keep] = useEdits(OWNER, saved);
  const values: Values = { ...kept, [API_KEY]: useNewKey() };
  const edited = fields.filter(({ name }) => values[name] !== saved[name]);
  function change({ [API_KEY]: key = "", ...others }: Values): void {
    useNewKey.setState(key, true);
    keep(others);
  }
  async function save(): Promise<void> {
    if (edited.length === 0) return;
    await act("settings.update", updateFor(edited, fields, values));
    await reload();
    forgetEdits();
    tell(t("Saved."));
  }
  return (
    <Form className="settings" submit={save} cancel={forgetEdits}>
      <ThisDevice />
      {sections.map(([title, own]) => (
        <Section key={title} title={title}>
          <Fields fields={own} values={values} onChange={change} />
        </Section>
      ))}
      <Devices origins={stored["web.allowedOrigins"] as string[]} />
      {edited.length > 0 && (
        <div className="row save-bar">
          <p className="grow clip">{t("Not saved: {names}", { names: edited.map(({ label }) => label).join(", ") })}</p>
          <Button type="reset">{t("Cancel")}</Button>
          <Button type="submit" look="primary">
            {t("Save")}
          </Button>
        </div>
      )}
    </Form>
  );
}

export default function Settings(): ReactElement {
  const query = useRead("settings.list", {});
  return (
    <Page title={t("Settings")}>
      {query.error && <ThisDevice />}
      <Loaded query={query}>{(stored) => <SettingsForm stored={stored} reload={query.refetch} />}</Loaded>
    </Page>
  );
}
