# The Mocha palette of Catppuccin.
extends: dark

palette:
  foreground: "#cdd6f4"
  background: "#1e1e2e"
  surface: "#313244"
  line: "#585b70"
  faint: "#9399b2"
  red: "#f38ba8"
  green: "#a6e3a1"
  yellow: "#f9e2af"
  blue: "#89b4fa"
  magenta: "#cba6f7"
  cyan: "#94e2d5"
  green-wash: "#27373a"
  red-wash: "#3d2a3c"
