# The dark palette of Gruvbox.
extends: dark

palette:
  foreground: "#ebdbb2"
  background: "#282828"
  surface: "#3c3836"
  line: "#665c54"
  faint: "#a89984"
  red: "#fb4934"
  green: "#b8bb26"
  yellow: "#fabd2f"
  blue: "#83a598"
  magenta: "#d3869b"
  cyan: "#8ec07c"
  green-wash: "#343826"
  red-wash: "#442a27"
