description: You approve the plan, and the rest runs by itself
steps:
  - {id: goal, do: agent, phase: GOAL, block: plan}
  - {id: plan, do: agent, phase: PLAN, block: plan}
  - {do: approve, show: plan}
  - {do: agent, phase: GO, block: build}
  - {do: check, block: build}
  - {do: ship}
  - {do: master}
