description: Straight to the code, verified but not reviewed; it lands on your word
protected: refuse
steps:
  - {do: agent, phase: GO, block: build}
  - {do: check, block: build, review: false}
  - {do: ship, approve: true}
  - {do: master}
