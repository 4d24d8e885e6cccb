import type { leads as sentences } from "../../../contract/sentences/leads.ts";
import type { Rewording } from "./wording.ts";

export const leads: Record<keyof typeof sentences, Rewording> = {
  not_stored: "保存されていないもの",
  not_in_diff: "この差分に含まれないもの",
  not_rewound: "チェックポイントにないため、そのままにしたもの",
  not_in_fork: "フォークに含まれないもの",
  not_committed: "コミットしていないもの",
};
