# yaml-language-server: $schema=../fleet.schema.json
#   cockpit fleet run feature --arg goal="Add CSV export" --arg test="npm test"
version: 1
name: feature
description: Plan a feature, build its parts side by side, and repair them until the tests pass

args:
  goal: { required: true, description: What to build }
  test: { default: npm test, description: The command that must pass }

defaults:
  approval: accept-edits

nodes:
  plan:
    prompt: |
      Split this goal into at most four parts that touch different files. Change nothing yet.
      Describe each part so that someone who sees only that description can build it.

      {{args.goal}}
    output_contract:
      type: object
      required: [parts]
      properties:
        parts: { type: array, minItems: 1, maxItems: 4, items: { type: string } }

  build:
    needs: [plan]
    foreach: "{{needs.plan.output.parts}}"
    workspace: isolated
    prompt: |
      Build this part of "{{args.goal}}", with tests. Others are building the rest.

      {{item}}

  merge:
    type: gate
    gate: command
    needs: [build]
    # The branches come as a JSON array.
    run: git merge --no-edit $(printf %s {{needs.build.branch}} | tr '[],"' ' ')

  repair:
    type: loop
    needs: [merge]
    max_iterations: 3
    nodes:
      fix:
        session: continue
        prompt: Run `{{args.test}}`, and fix what fails without weakening a test.
        followup_prompt: |
          The tests still fail:

          {{needs.tests.report}}
      tests:
        type: gate
        gate: command
        needs: [fix]
        # This argument is meant to be a command, so it is handed to a shell on purpose.
        run: sh -c {{args.test}}
    until:
      # Reached only in an iteration whose gate has passed.
      run: "true"

  review:
    type: gate
    gate: human
    needs: [repair]
    ask: The tests pass for "{{args.goal}}". Write its changelog entry?

  changelog:
    needs: [review]
    when: needs.review.approved
    prompt: Add an entry for "{{args.goal}}" to the changelog.
