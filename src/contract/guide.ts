/** What every visual task is told. */
export const introduction = `You are running as a Cockpit task. With the \`cockpit\` command you can hand work to other coding agents:
\`cockpit task run --instruction-file FILE --directory DIR\` starts a child task and returns its report as JSON.
Read \`cockpit help agents\` before you first use it. If a sandbox blocks the command, use the \`cockpit\` MCP tools.
To hand a decision to a person, see \`cockpit ask --help\`; for web pages, \`cockpit browser --help\`.`;

/** The text of `cockpit help agents`, and of the installed skill. */
export const workingGuide = `# Delegating with Cockpit

Each command prints one line of JSON: {"ok":true,"data":…} or {"ok":false,"error":…,"code":…}.
Exit 1 is bad input, 3 is the wrong moment for the task's state, and 7 means that Cockpit cannot be reached.

## Start a task

Use \`run\` when you need the result to go on, and \`create\` when you will collect it later.

    cockpit task run --instruction-file job.md --directory /path/to/repo --worktree --verify "npm test"

- Pass long text, Markdown, quotes, backticks or $ by \`--instruction-file\` or \`--stdin\`, never as an argument.
- \`--worktree\` gives the task a branch and folder of its own. Use it when tasks edit one repository at once.
- \`--verify\` runs after each turn, and a failure goes back to the task's agent before you get a report.
- The new task is your child, unless you pass \`--top-level\`. Its results are not pushed to you.
- "ok": true means that the task exists, even with "timeout": true or "waitError". Never create it again: wait.

## Wait for reports

    cockpit task wait ID --since SEQ
    cockpit task wait A B C --since 3,0,1

- SEQ is the \`report.seq\` that you last handled, or 0. After a timeout, wait again with the same SEQ. Do not poll.
- A report with \`approvalEvent\` is no result. Decide the approval if one waits, then wait again from its seq.
- "turn_ended" means that one turn ended. Its message is a claim, and \`report.verification\` is the evidence.

## Approvals and questions

\`turnRequests\` shows what the task waits on. Read \`detail\` before you decide.

    cockpit task approve ID
    cockpit task deny ID
    cockpit task answer ID --text "staging"

Approve only what your own instructions allow. You cannot approve your own or an ancestor's requests.

## Follow up

    cockpit task send ID --text-file next.md --wait

Send when \`readyForNextPrompt\` is true. A message is never taken as the answer to an approval or question.
If \`needsResume\` is true, run \`cockpit task resume ID\` first; if \`startFailed\`, \`cockpit task retry-start ID\`.

If a turn went wrong, \`cockpit task turns ID\` lists the turns, and \`cockpit task rewind ID --to N\` goes back to the end of one.

## Land the work

    cockpit task diff ID
    cockpit task status A B C
    cockpit task land A B C

\`land\` commits each task's work, merges its target in, verifies that, and only then moves the target, in the order given.
A conflict goes to the task's own agent. Do not merge with git yourself. Read each \`status\` in \`data.landings\`:

- "landed": done. "running": the wait timed out, so run the same command again.
- "verify_failed": send the task its \`verification.output\`, then land again.
- "conflicts" or "blocked": \`message\` says what to do.

\`cockpit task pr ID\` pushes the branch and opens a pull request instead.
Land, push, complete or remove a task only when the user asks for it, and check the id first.

## Before you call the job done

1. You have the requested result and its evidence, from a report or from the files themselves.
2. No approval, question, usage limit, error or timeout is left unresolved.
3. The results of child tasks have landed, in the order that they need.
4. Nothing was published or deleted beyond what was approved.
5. Every change worth keeping was saved before its working folder went away.
`;
