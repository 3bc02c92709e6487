# White and pure colours on black.
extends: dark

palette:
  foreground: "#ffffff"
  background: "#000000"
  surface: "#2e2e2e"
  line: "#ffffff"
  faint: "#d8d8d8"
  red: "#ff9494"
  green: "#5cff7a"
  yellow: "#ffee33"
  blue: "#8fd0ff"
  magenta: "#ffa0ff"
  cyan: "#4dffff"
  green-wash: "#002e0d"
  red-wash: "#420000"

roles:
  focus: bold yellow
  selected: bold on surface
