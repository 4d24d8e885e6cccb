// What files were left out of. Each stands in a sentence as `lead`.
export const leads = {
  not_stored: "Not stored",
  not_in_diff: "Not in this diff",
  not_rewound: "In no checkpoint, and so left as they are",
  not_in_fork: "Not in the fork",
  not_committed: "Not committed",
} as const;
