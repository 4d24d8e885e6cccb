import { useKept } from "../drafts/kept.ts";
import { editsIn, type Values } from "./fields.tsx";

/**
 * A form's values: the stored ones, with the user's edits on top. Only the edits are kept for `owner`, so an untouched
 * field shows a change that is made elsewhere.
 */
export function useEdits(owner: string, stored: Values): [values: Values, change: (values: Values) => void] {
  const [edits, setEdits] = useKept<Values>(owner, {});
  return [{ ...stored, ...edits }, (values) => setEdits(editsIn(stored, values))];
}
