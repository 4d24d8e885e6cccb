// Agents in terminal UI: each runs its own interactive screen in a PTY.
import type { AgentOptions } from "../core/task.ts";
import { DENIED_TOOLS } from "./claude/state.ts";

export const HOOK_FILE_VARIABLE = "COCKPIT_HOOK_FILE";

/** Appends to a file, which works while the daemon is down. The text is fixed, so a user need trust it only once. */
const HOOK_COMMAND = `printf '%s\\n' "$(cat)" >> "$${HOOK_FILE_VARIABLE}"`;

export interface ScreenProgram {
  args(options: AgentOptions, sessionId: string | undefined): string[];
  /** Whether hooks report a turn's end. Without them, a quiet screen is reported only as a prompt. */
  hasHooks?: true;
}

/** The fields that Claude Code's and Codex's hooks share. */
export interface HookRecord {
  hook_event_name?: string;
  session_id?: string;
  prompt?: string;
  last_assistant_message?: string | null;
  error?: string;
}

const optional = (flag: string, value: string | null | undefined): string[] => (value ? [flag, value] : []);

const SHARED_EVENTS = ["UserPromptSubmit", "Stop"];

export const claudeScreen: ScreenProgram = {
  hasHooks: true,
  args({ model, effort }, sessionId) {
    const hooks = Object.fromEntries(
      [...SHARED_EVENTS, "StopFailure"].map((event) => [
        event,
        [{ hooks: [{ type: "command", command: HOOK_COMMAND }] }],
      ]),
    );
    return [
      "--settings",
      JSON.stringify({ hooks, permissions: { deny: DENIED_TOOLS } }),
      ...optional("--model", model),
      ...optional("--effort", effort),
      ...optional("--resume", sessionId),
    ];
  },
};

export const codexScreen: ScreenProgram = {
  hasHooks: true,
  args: ({ model, effort }, sessionId) => [
    ...optional("resume", sessionId),
    "--no-daemon",
    ...SHARED_EVENTS.flatMap((event) => [
      "-c",
      `hooks.${event}=[{hooks=[{type="command",command=${JSON.stringify(HOOK_COMMAND)}}]}]`,
    ]),
    ...optional("--model", model),
    ...optional("-c", effort && `model_reasoning_effort=${JSON.stringify(effort)}`),
  ],
};

export const plainScreen = (effortFlag?: string): ScreenProgram => ({
  args: ({ model, effort }) => [...optional("--model", model), ...(effortFlag ? optional(effortFlag, effort) : [])],
});

/** The key hints at the bottom of first-run, trust, sign-in and permission dialogs. */
const DIALOG_HINT =
  /enter (to )?(confirm|continue|select|review)|press (enter|any key)|esc (to )?(cancel|skip|close|back)|do you (want|trust)|\by\/n\b|(sign|log) ?in (with|to)|choose the text style|^\s*[❯›>] \d\. /im;
const DIALOG_LINES = 12;

export const showsDialog = (screenText: string): boolean =>
  DIALOG_HINT.test(screenText.split("\n").filter(Boolean).slice(-DIALOG_LINES).join("\n"));
