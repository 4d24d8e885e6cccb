# yaml-language-server: $schema=../fleet.schema.json
#   cockpit fleet run review --arg base=main --arg fix=true
version: 1
name: review
description: Review the present branch from several angles, and weigh the findings

args:
  base: { default: main, description: The branch to compare with }
  angles: { default: "correctness, security, tests", description: One review for each }
  fix: { default: false, description: Also fix the confirmed findings }

nodes:
  changes:
    type: gate
    gate: command
    run: git diff --stat {{args.base}}...HEAD

  review:
    needs: [changes]
    foreach: "{{args.angles}}"
    prompt: |
      Review the changes since {{args.base}} for {{item}}. Change nothing.
      Give the file and line of each finding, and how to reproduce it.

      {{needs.changes.report}}

  verdict:
    needs: [review]
    prompt: |
      Check each of these findings against the code. Report those that hold, worst first.

      {{needs.review.report}}

  fix:
    needs: [verdict]
    enabled: "{{args.fix}}"
    approval: accept-edits
    prompt: |
      Fix these findings, and add a test for each.

      {{needs.verdict.report}}
