# The palette of Tokyo Night.
extends: dark

palette:
  foreground: "#c0caf5"
  background: "#1a1b26"
  surface: "#292e42"
  line: "#3b4261"
  faint: "#848cb3"
  red: "#f7768e"
  green: "#9ece6a"
  yellow: "#e0af68"
  blue: "#7aa2f7"
  magenta: "#bb9af7"
  cyan: "#7dcfff"
  green-wash: "#22302c"
  red-wash: "#37222c"
