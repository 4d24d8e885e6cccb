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

    cockpit task run --instruction-file job.md --directory /path/to/repo --agent-type codex --worktree

- Pass long text, Markdown, quotes, backticks or $ by \`--instruction-file\` or \`--stdin\`, never as an argument.
- \`--worktree\` gives the task a branch and folder of its own. Use it when tasks edit one repository at once.
- The new task is your child, unless you pass \`--top-level\`. Its results are not pushed to you.
- "ok": true means that the task exists, even with "timeout": true or "waitError". Never create it again: wait.

## Wait for reports

    cockpit task wait ID --since SEQ
    cockpit task wait A B C --since 3,0,1

- SEQ is the \`report.seq\` that you last handled, or 0. After a timeout, wait again with the same SEQ. Do not poll.
- A report with \`approvalEvent\` is no result. Decide the approval if one waits, then wait again from its seq.
- "turn_ended" means that one turn ended. Read the message to learn whether the job is done.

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

## Collect the work

Commit, merge, and only then complete:

    cockpit task diff ID
    cockpit task commit ID --message "What changed"
    git merge BRANCH
    cockpit task complete ID

Complete or remove a task only when the user asks for it, and check the id first.

## Before you call the job done

1. You have the requested result and its evidence, from a report or from the files themselves.
2. No approval, question, usage limit, error or timeout is left unresolved.
3. The results of child tasks are merged, in the order that they need.
4. Nothing was published or deleted beyond what was approved.
5. Every change worth keeping was saved before its working folder went away.
`;
