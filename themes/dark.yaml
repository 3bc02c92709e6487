# A dark theme in 24-bit colour. The other coloured themes extend it with a palette of their own.
extends: terminal

palette:
  foreground: "#d5dae3"
  background: "#14171c"
  surface: "#242a34"            # behind the selected row
  line: "#3d4553"
  faint: "#8892a3"
  red: "#f2788a"
  green: "#8fd19e"
  yellow: "#f0c674"
  blue: "#7fb0f5"
  magenta: "#c9a0f2"
  cyan: "#6fd0dc"
  green-wash: "#1a2e23"         # behind added lines
  red-wash: "#361e25"           # behind removed lines

roles:
  muted: faint
  border: line
  focus: blue
  selected: on surface
  key: bold blue
  badge: bold reversed blue
  running: blue
  added-line: on green-wash
  removed-line: on red-wash
  comment: faint italic
