description: No pauses; you are asked only what ork cannot decide
steps:
  - {id: goal, do: agent, phase: GOAL, block: build}
  - {id: plan, do: agent, phase: PLAN, block: build}
  - {do: agent, phase: GO, block: build}
  - {do: check, block: build}
  - {do: ship}
  - {do: master}
