import type { ReactElement } from "react";

const signs: Record<string, string> = { "+": "added", "-": "removed" };

/** The text of an edit is a file name followed by the lines of a patch. */
export const isEdit = (text: string): boolean => /^.+\n(\+|-|@@)/.test(text) && /^\+/m.test(text);

export function Code({ text, isPatch = false }: { text: string; isPatch?: boolean }): ReactElement {
  return (
    <pre className="code-block" tabIndex={0}>
      {isPatch
        ? text.split("\n").map((line, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: lines are only ever appended
            <span key={index} className={`line ${signs[line.charAt(0)] ?? ""}`}>
              {line}
              {"\n"}
            </span>
          ))
        : text}
    </pre>
  );
}
