# A light theme in 24-bit colour.
extends: dark

palette:
  foreground: "#23272f"
  background: "#fbfbf9"
  surface: "#e6eaf1"
  line: "#c3c9d3"
  faint: "#636c7a"
  red: "#c22a3d"
  green: "#1b7536"
  yellow: "#925c00"
  blue: "#1a5fcc"
  magenta: "#8241c4"
  cyan: "#0a7080"
  green-wash: "#e2f5e6"
  red-wash: "#fde7e9"
