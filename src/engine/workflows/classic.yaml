description: You approve the goal, the plan and the finished change
steps:
  - {id: goal, do: agent, phase: GOAL, block: goal}
  - {do: approve, show: goal}
  - {id: plan, do: agent, phase: PLAN, block: plan}
  - {do: approve, show: plan}
  - {do: agent, phase: GO, block: build}
  - {do: check, block: build}
  - {do: ship, approve: true}
  - {do: master}
