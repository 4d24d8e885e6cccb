// Other parts of sentences, which stand in another's value.
export const clauses = {
  commits_not_landed: "{branch} has commits that {target} lacks",
  work_rescued: "uncommitted work is saved in {ref}",
  work_uncommitted: "{worktree} has uncommitted work",
  task_start: "the task's start",
  end_of_turn: "the end of turn {turn}",
  before_rewind: "how things stood before rewind {count}",
  untracked_and_large: "untracked and over {limit}",
  own_repository: "a repository of its own",
  changed_submodule: "a submodule with changes inside it",
  unreadable_by_git: "git could not read or store it",
  install_by_command: "Install it with `{command}`",
  install_from_site: "Install {name}'s CLI from {address}",
  install_own_agent: "Install it with `cockpit agents install cockpit`",
  set_shell: "Set SHELL to a shell that exists",
} as const;
