# The palette of Nord.
extends: dark

palette:
  foreground: "#d8dee9"
  background: "#2e3440"
  surface: "#3b4252"
  line: "#4c566a"
  faint: "#97a1b5"
  red: "#bf616a"
  green: "#a3be8c"
  yellow: "#ebcb8b"
  blue: "#88c0d0"
  magenta: "#b48ead"
  cyan: "#8fbcbb"
  green-wash: "#384547"
  red-wash: "#463a46"
