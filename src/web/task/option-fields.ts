// The choices that an agent offers, for the new-task form and a task's menu alike.
import type { Output } from "../../contract/operations/index.ts";
import type { ModelChoice } from "../../contract/views.ts";
import { type Field, type Option, optionsOf } from "../ui/fields.tsx";
import { modePhrases, t } from "../words/index.ts";

export const modeOptions = (offersAuto: boolean): Option[] =>
  Object.entries(modePhrases)
    .filter(([mode]) => mode !== "auto" || offersAuto)
    .map(([mode, phrase]) => [mode, t(phrase)]);

export const modelNamed = (models: ModelChoice[], name: string | undefined): ModelChoice | undefined =>
  models.find(({ id }) => id === name) ?? models.find(({ isDefault }) => isDefault);

/** `unset` is the label for making no choice. */
export function modelFields(models: ModelChoice[], chosen: string | undefined, unset: string): Field[] {
  if (models.length === 0) return [];
  const efforts = modelNamed(models, chosen)?.efforts ?? [];
  const model: Field = {
    name: "model",
    label: t("Model"),
    options: [["", unset], ...models.map(({ id, name }): Option => [id, name])],
  };
  return efforts.length === 0
    ? [model]
    : [model, { name: "effort", label: t("Effort"), options: [["", unset], ...optionsOf(efforts)] }];
}

export const accountField = (accounts: Output<"accounts.list">): Field => ({
  name: "account",
  label: t("Account"),
  options: [["auto", t("Auto")], ...optionsOf(accounts.map(({ name }) => name))],
});

export const identityField = (identities: { name: string }[]): Field => ({
  name: "browserIdentity",
  label: t("Browser identity"),
  options: optionsOf(identities.map(({ name }) => name)),
});
