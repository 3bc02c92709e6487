description: What `ork merge` runs; an agent starts only on a conflict or a failure
steps:
  - {do: check, block: build}
  - {do: ship}
  - {do: master}
