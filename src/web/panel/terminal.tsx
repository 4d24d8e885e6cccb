import { FitAddon } from "@xterm/addon-fit";
import { Terminal as Xterm } from "@xterm/xterm";
import { LONGEST_WAIT_SECONDS } from "../../contract/limits.ts";
import "@xterm/xterm/css/xterm.css";
import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { act, read, useRead } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { Failure, Loaded } from "../ui/page.tsx";
import { attempt } from "../ui/toasts.tsx";
import { t } from "../words/index.ts";
import { bytesOf } from "./file-queries.ts";

const LAST_LINES = 2000;
const ARROWS = { "←": "D", "↑": "A", "↓": "B", "→": "C" };

/** What a touch keyboard lacks. A program such as `less` asks for other codes from the arrows. */
function touchKeys(screen: Xterm | null): Record<string, string> {
  const prefix = screen?.modes.applicationCursorKeysMode ? "\x1bO" : "\x1b[";
  const arrows = Object.entries(ARROWS).map(([name, letter]) => [name, prefix + letter]);
  return { Esc: "\x1b", Tab: "\t", "Ctrl-C": "\x03", ...Object.fromEntries(arrows) };
}

const type = (taskId: string, keys: string): Promise<void> =>
  attempt(() => act("task.terminal.write", { taskId, keys }));

/** Each read waits for the last to be drawn, and one that falls behind is given the whole screen instead. */
async function follow(taskId: string, screen: Xterm, signal: AbortSignal): Promise<void> {
  for (let offset: number | undefined; ; ) {
    const piece = await read("task.terminal.read", { taskId, offset, timeout: LONGEST_WAIT_SECONDS }, signal);
    await new Promise<void>((resolve) => screen.write(bytesOf(piece.base64), resolve));
    // A task that is resumed has a new terminal, whose offsets start over.
    offset = piece.ended ? undefined : piece.offset;
  }
}

/** The terminal lasts until `signal` fires. */
function mount(taskId: string, element: HTMLElement, leave: () => void, signal: AbortSignal): Xterm {
  const { fontFamily, backgroundColor: background, color: foreground } = getComputedStyle(element);
  const screen = new Xterm({ fontFamily, fontSize: 13, theme: { background, foreground }, scrollback: LAST_LINES });
  const fit = new FitAddon();

  screen.loadAddon(fit);
  screen.open(element);
  screen.onData((keys) => type(taskId, keys));
  screen.attachCustomKeyEventHandler(({ ctrlKey, key }) => !(ctrlKey && key === "]") || Boolean(leave()));
  function resize(): void {
    if (element.clientWidth === 0) return;
    fit.fit();
    act("task.terminal.write", { taskId, size: { columns: screen.cols, rows: screen.rows } }).catch(() => {});
  }
  // Another window may have given the terminal its own size since.
  screen.textarea?.addEventListener("focus", resize);
  const observer = new ResizeObserver(resize);
  observer.observe(element);
  resize();
  signal.addEventListener("abort", () => {
    observer.disconnect();
    screen.dispose();
  });
  return screen;
}

function Live({ taskId, children }: { taskId: string; children: ReactNode }): ReactElement {
  const box = useRef<HTMLDivElement>(null);
  const foot = useRef<HTMLDivElement>(null);
  const screen = useRef<Xterm>(null);
  const [error, setError] = useState<unknown>(null);
  useEffect(() => {
    if (!box.current || error !== null) return;
    const leaving = new AbortController();
    screen.current = mount(taskId, box.current, () => foot.current?.focus(), leaving.signal);
    follow(taskId, screen.current, leaving.signal).catch((failure) => leaving.signal.aborted || setError(failure));
    return () => leaving.abort();
  }, [taskId, error]);
  return (
    <div className="terminal-pane">
      <div className="terminal-frame">
        <div ref={box} className="terminal-screen" />
      </div>
      {error !== null && <Failure error={error} retry={() => setError(null)} />}
      <div ref={foot} className="row wrap terminal-foot" tabIndex={-1}>
        <small className="grow for-keyboard">{t("Ctrl-] moves the keyboard out of the terminal.")}</small>
        {Object.keys(touchKeys(null)).map((name) => (
          <Button
            key={name}
            className="for-touch"
            onPointerDown={(event) => event.preventDefault()}
            onClick={() => type(taskId, touchKeys(screen.current)[name] ?? "")}
          >
            {name}
          </Button>
        ))}
        {children}
      </div>
    </div>
  );
}

function LastScreen({ taskId }: { taskId: string }): ReactElement {
  return (
    <div className="terminal-pane ended">
      <Loaded query={useRead("task.get", { taskId, maxLines: LAST_LINES })}>
        {({ terminalOutput }) => <Code text={terminalOutput} />}
      </Loaded>
    </div>
  );
}

export default function Terminal({ task, children }: { task: Snapshot; children?: ReactNode }): ReactElement {
  const hasEnded = task.status === "completed" || task.needsResume || task.startFailed;
  return hasEnded ? <LastScreen taskId={task.id} /> : <Live taskId={task.id}>{children}</Live>;
}
