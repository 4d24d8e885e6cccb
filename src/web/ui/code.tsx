import { Check, Copy } from "lucide-react";
import { lazy, type ReactElement, type ReactNode, useState } from "react";
import { t } from "../words/index.ts";
import { Button } from "./button.tsx";
import { Boundary } from "./page.tsx";

const Highlight = lazy(() => import("./highlight.tsx"));

/** Colouring more than this would hold the page up. */
const COLOURED_CHARACTERS = 30_000;

const signs: Record<string, string> = { "+": "added", "-": "removed", "@": "faint" };

const Coloured = ({ text, language }: { text: string; language: string | undefined }): ReactNode =>
  language ? (
    <Boundary fallback={text}>
      <Highlight text={text} language={language} />
    </Boundary>
  ) : (
    text
  );

const patchLines = (patch: string, language: string | undefined): ReactElement[] =>
  patch.split("\n").map((line, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: lines are only ever appended
    <span key={index} className={`line ${signs[line.charAt(0)] ?? ""}`}>
      {line.charAt(0)}
      <Coloured text={line.slice(1)} language={line.startsWith("@") ? undefined : language} />
      {"\n"}
    </span>
  ));

function CopyButton({ text }: { text: string }): ReactElement {
  const [copied, setCopied] = useState<string>();
  const isCopied = copied === text;
  return (
    <Button
      className="copy"
      icon={isCopied ? Check : Copy}
      label={isCopied ? t("Copied") : t("Copy")}
      run={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}
      onBlur={() => setCopied(undefined)}
    />
  );
}

interface Props {
  text: string;
  /** A language's name, or a file's extension. */
  language?: string;
  isPatch?: boolean;
}

export function Code({ text, language, isPatch = false }: Props): ReactElement {
  const colours = text.length <= COLOURED_CHARACTERS ? language : undefined;
  return (
    <div className="code-frame">
      <pre className="code-block" tabIndex={0}>
        {isPatch ? patchLines(text, colours) : <Coloured text={text} language={colours} />}
      </pre>
      {isSecureContext && <CopyButton text={text} />}
    </div>
  );
}
