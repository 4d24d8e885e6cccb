// How a command ended. Each stands in a sentence as `how`.
export const endings = {
  exited: "exited with status {count}",
  killed: "was killed by {signal}",
  closed_input: "closed its input, and was ended",
  not_started: "could not be started: {why}",
  lost_keeper: "lost its keeper process",
  timed_out: "was ended at its limit of {seconds} s",
  verification_timed_out: "{how}, which is the setting timeouts.verifySeconds",
  changed_tracked_files: "changed tracked files: {files}",
  moved_branch: "moved the branch",
} as const;
