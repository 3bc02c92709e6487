# The terminal's own colours, so it suits any background.
#
# To change a theme, put a file of its name in ~/.config/ork/themes/ with only what differs.
# A file of a new name says which theme it starts from with `extends:`.

# A colour is a name (red, light-blue, reset), a number from 0 to 255, or "#rrggbb" in quotes.
palette:
  foreground: reset
  background: reset
  red: red
  green: green
  yellow: yellow
  blue: blue
  magenta: magenta
  cyan: cyan

# A style is any of: a colour, `on` and a colour, bold, dim, italic, underlined, reversed.
roles:
  text: foreground on background
  muted: dim
  border: dim
  focus: cyan                   # the border of the pane that has the keys
  title: bold
  selected: bold                # the row under the cursor
  key: bold cyan                # a key in a hint
  badge: bold reversed cyan     # ork's name in the header
  backdrop: dim                 # what lies behind a popup
  good: green
  bad: red
  attention: yellow             # what needs you
  running: cyan
  match: reversed yellow        # a hit of a search
  heading: bold magenta
  code: cyan                    # code in an agent's prose
  added: green
  removed: red
  added-line: ""                # behind a whole line of a diff
  removed-line: dim
  keyword: magenta
  string: yellow
  comment: dim italic
  constant: cyan
  type: cyan
  function: blue
