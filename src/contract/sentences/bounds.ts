// Budgets, limits, the sandbox and the digest.
export const bounds = {
  no_sandbox: "Task {taskId} has no sandbox, so it can reach any host already.",
  host_admitted: "The sandbox now admits {host}.",
  host_refused:
    "The sandbox refused a connection to {host}. To admit it, run `cockpit task allow-host {taskId} {host}`.",
  sandbox_needs_linux: "The sandbox needs Linux or WSL 2. Run the task on such a machine, with --host.",
  sandbox_needs_programs:
    "The sandbox needs programs that are not installed. On Debian or Ubuntu, run `sudo apt install {programs}`.",
  sandbox_forbidden:
    "bubblewrap cannot make a sandbox here ({detail}). Allow unprivileged user namespaces, which a container or AppArmor may forbid.",
  sandbox_path_has_pattern: "A sandbox cannot be made around {path}, as it has * ? [ or ]. Rename it.",
  sandbox_folder_unsafe: "A sandboxed task cannot work in {folder}, as {why}. Give --directory a project's folder.",
  master_not_sandboxed:
    "The Master Agent, which directs all tasks, cannot run in a sandbox. Give another folder, or use --no-sandbox.",
  screen_not_sandboxed:
    "A shell or an agent's own screen cannot run in a sandbox. Give --command or --ui-mode visual, or use --no-sandbox.",
  hosts_need_sandbox: "--allow-host needs --sandbox. Add it.",
  too_deep:
    "A child of task {taskId} would be {count} generations down, and limits.depth is {limit}. Do the work in that task, or raise the setting.",
  too_many_descendants:
    "Task {task} has as many open descendants as limits.openDescendants allows ({limit}). Complete one with `cockpit task complete ID`, or raise the setting.",
  terminal_has_no_budget: "A budget cannot bound {name} in a terminal, which reports no use. Use a visual task.",
  at_budget: "The budget for {kind} is spent.",
  silent_for: "It has shown nothing for {duration}.",
  place_in_line: "It is number {count} in line.",
  cut_off: "Its process was lost.",
  quota_spent_until: "Its quota is spent until {time}.",
  stopped_by_budget: "Its last turn was stopped by the budget for {kind}.",
  stopped_by_limit: "A usage limit stopped its last turn.",
  nodes_cut_off: "The processes of its nodes were lost.",
  waits_at_gates: "It waits at {gates}.",
  gates_not_passed: "Not passed: {cause}",
  command_not_repeated: "A command may not be safe to run twice. Start it again yourself, and complete this task.",
} as const;
