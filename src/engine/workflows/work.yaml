description: Builds a plan in up to four slices, each verified before the next
steps:
  - {id: plan, do: agent, phase: PLAN, block: plan, prompt: slices.md, tasks: 4}
  - do: each
    in: plan.tasks
    steps:
      - {do: agent, phase: GO, block: build}
      - {do: check, review: false}
  - {do: check, block: build}
  - {do: ship}
  - {do: master}
