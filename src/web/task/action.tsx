// What an agent does with its tools: a line that says how it went, and the details beneath it.

import { ChevronRight } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import stripAnsi from "strip-ansi";
import type { ItemOfKind, ItemStatus } from "../../contract/items.ts";
import { lastLines } from "../../helpers/text.ts";
import { Code } from "../ui/code.tsx";
import { type State, StateIcon, toneOf } from "../ui/status.tsx";
import { Plain, Prose } from "../ui/text.tsx";
import { formatNumber, t } from "../words/index.ts";

/** An edit of up to this many lines starts expanded. */
const SHORT_EDIT_LINES = 24;
const RUNNING_LINES = 12;

const states: Record<ItemStatus, State> = {
  running: "running",
  done: "completed",
  failed: "failed",
  denied: "denied",
  cancelled: "cancelled",
};

interface FoldProps {
  title: ReactNode;
  status?: ItemStatus | null;
  remark?: string;
  /** Until the user opens or closes it. */
  opensItself?: boolean;
  children: ReactNode;
}

export function Fold({ title, status, remark, opensItself = false, children }: FoldProps): ReactElement {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? opensItself;
  const word = remark ?? (status === "denied" ? t("Denied") : status === "cancelled" ? t("Cancelled") : undefined);
  return (
    <details
      className="tool"
      data-status={status ?? undefined}
      open={isOpen}
      onToggle={({ currentTarget: { open } }) => open !== isOpen && setChoice(open)}
    >
      <summary>
        <ChevronRight aria-hidden />
        <span className="clip grow">{title}</span>
        {word && <small className={status === "failed" ? toneOf("failed") : undefined}>{word}</small>}
        {status && <StateIcon state={states[status]} />}
      </summary>
      {isOpen && <div className="stack tight inside">{children}</div>}
    </details>
  );
}

const Output = ({ text }: { text: string | null }): ReactNode =>
  text?.trim() && <Code text={stripAnsi(text).trimEnd()} />;

function remarkOn({ status, exitCode, durationMs }: ItemOfKind<"command">["data"]): string | undefined {
  if (status === "failed" && exitCode) return t("Exit code {code}", { code: exitCode });
  if (status !== "done" || !durationMs || durationMs < 1000) return undefined;
  return t("{count} s", { count: formatNumber(Math.round(durationMs / 1000)) });
}

export function Command({ item: { data }, isFound }: { item: ItemOfKind<"command">; isFound: boolean }): ReactElement {
  const { command, output, status } = data;
  const isStreaming = status === "running" && output !== "";
  return (
    <Fold
      title={<code>{command}</code>}
      status={status}
      remark={remarkOn(data)}
      opensItself={isFound || isStreaming || status === "failed"}
    >
      {!isStreaming && <Code text={command} language="bash" />}
      <Output text={isStreaming ? lastLines(output.trimEnd(), RUNNING_LINES) : output} />
    </Fold>
  );
}

/** Each file's hunks, by its path. */
function filesIn(patch: string): [path: string, hunks: string][] {
  const [, ...parts] = patch.split(/^--- .*\n\+\+\+ (.*)\n(?=@@|--- |$(?![\s\S]))/m);
  return parts.flatMap((path, index) => (index % 2 === 0 ? [[path, parts[index + 1]?.trimEnd() ?? ""]] : []));
}

export function Edit({
  item: { data, text },
  directory,
}: {
  item: ItemOfKind<"edit">;
  directory: string;
}): ReactElement {
  const { paths, patch, status, error } = data;
  const short = (path: string): string => (path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : path);
  const files = filesIn(patch);
  return (
    <Fold
      title={<code>{t("Edit {paths}", { paths: paths.map(short).join(", ") })}</code>}
      status={status}
      opensItself={patch !== "" && patch.split("\n").length <= SHORT_EDIT_LINES}
    >
      {files.map(([path, hunks]) => (
        <div key={path}>
          {files.length > 1 && <code>{short(path)}</code>}
          <Code text={hunks} language={path.split(".").at(-1)} isPatch />
        </div>
      ))}
      <Output text={files.length > 0 ? error : text} />
    </Fold>
  );
}

/** An item that an earlier release stored has only its text. */
export function Tool({
  item: { data, text },
  directory,
  isFound,
}: {
  item: ItemOfKind<"tool">;
  directory: string;
  isFound: boolean;
}): ReactElement {
  const { name, input, result, error, status } = data;
  const title = stripAnsi(text).trim().split("\n", 1)[0]?.replaceAll(`${directory}/`, "");
  return (
    <Fold title={<code>{title || t("Output")}</code>} status={status} opensItself={isFound}>
      {input !== null && <Code text={JSON.stringify(input, null, 2)} language="json" />}
      <Output text={name === null ? text : (error ?? result)} />
    </Fold>
  );
}

export function Subagent({
  item: { data },
  children,
}: {
  item: ItemOfKind<"subagent">;
  children: ReactNode[];
}): ReactElement {
  const { job, status, answer } = data;
  const [title = "", ...rest] = job.split("\n");
  return (
    <Fold title={t("Sub-agent: {job}", { job: title })} status={status} opensItself={status === "running"}>
      <div className="nested">
        {rest.length > 0 && <Plain text={rest.join("\n")} />}
        {children}
        {answer && <Prose text={answer} />}
      </div>
    </Fold>
  );
}
