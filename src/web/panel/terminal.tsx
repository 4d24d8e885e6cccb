import { FitAddon } from "@xterm/addon-fit";
import { Terminal as Xterm } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { useRead } from "../connection/queries.ts";
import { act, read } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { Failure, Loaded } from "../ui/states.tsx";
import { attempt } from "../ui/toasts.tsx";
import { t } from "../words/index.ts";
import { bytesOf } from "./bytes.ts";

const WAIT_SECONDS = 3600;
const LAST_LINES = 2000;
/** What a touch keyboard lacks. */
const TOUCH_KEYS = { Esc: "\x1b", Tab: "\t", "Ctrl-C": "\x03", "↑": "\x1b[A", "↓": "\x1b[B" };

const type = (taskId: string, keys: string): Promise<void> =>
  attempt(() => act("task.terminal.write", { taskId, keys }));

/** Each read waits for the last to be drawn, and one that falls behind is given the whole screen instead. */
async function follow(taskId: string, screen: Xterm, signal: AbortSignal): Promise<void> {
  for (let offset: number | undefined; ; ) {
    const piece = await read("task.terminal.read", { taskId, offset, timeout: WAIT_SECONDS }, signal);
    await new Promise<void>((resolve) => screen.write(bytesOf(piece.base64), resolve));
    // A task that is resumed has a new terminal, whose offsets start over.
    offset = piece.ended ? undefined : piece.offset;
  }
}

function mount(
  taskId: string,
  element: HTMLElement,
  leave: () => void,
  onFailure: (error: unknown) => void,
): () => void {
  const { fontFamily, backgroundColor: background, color: foreground } = getComputedStyle(element);
  const screen = new Xterm({ fontFamily, fontSize: 13, theme: { background, foreground }, scrollback: LAST_LINES });
  const fit = new FitAddon();
  const leaving = new AbortController();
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
  follow(taskId, screen, leaving.signal).catch((error: unknown) => leaving.signal.aborted || onFailure(error));
  return () => {
    leaving.abort();
    observer.disconnect();
    screen.dispose();
  };
}

function Live({ taskId, children }: { taskId: string; children: ReactNode }): ReactElement {
  const box = useRef<HTMLDivElement>(null);
  const foot = useRef<HTMLDivElement>(null);
  const [error, setError] = useState<unknown>(null);
  useEffect(() => {
    if (box.current && error === null) return mount(taskId, box.current, () => foot.current?.focus(), setError);
  }, [taskId, error]);
  return (
    <div className="terminal-pane">
      <div className="terminal-frame">
        <div ref={box} className="terminal-screen" />
      </div>
      {error !== null && <Failure error={error} retry={() => setError(null)} />}
      <div ref={foot} className="row wrap terminal-foot" tabIndex={-1}>
        <small className="grow for-keyboard">{t("Ctrl-] moves the keyboard out of the terminal.")}</small>
        {Object.entries(TOUCH_KEYS).map(([name, keys]) => (
          <Button
            key={name}
            className="for-touch"
            onPointerDown={(event) => event.preventDefault()}
            onClick={() => type(taskId, keys)}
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
