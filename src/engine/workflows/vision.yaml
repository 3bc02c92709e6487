description: Turns a vision into tasks that land, in parallel, on the integration branch
steps:
  - {id: goal, do: agent, phase: GOAL, block: plan}
  - {id: plan, do: agent, phase: PLAN, block: plan, prompt: tasks.md, tasks: 50}
  - {do: spawn, in: plan.tasks, workflow: task}
  - {do: agent, phase: GO, block: build, prompt: bind.md, when: goal.unbound}
  - {do: check, block: build}
  - {do: ship}
  - {do: master}
