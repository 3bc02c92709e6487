description: "One task of a vision: coded, verified, reviewed and landed"
steps:
  - {do: agent, phase: GO, block: build}
  - {do: check, block: build}
  - {do: ship}
  - {do: master}
