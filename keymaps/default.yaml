# ork's keys. docs/reference/keys.md says what each action does.
#
# To change a keymap, put a file of its name in ~/.config/ork/keymaps/ with only what differs.
# A file of a new name says which keymap it starts from with `extends:`.
#
# An entry is `key: action`. A key is a character, or a name such as enter, space or pagedown, after any
# of ctrl-, alt- and shift-. Keys with a space between them are pressed in turn. `none` frees a key.
# Where sections overlap, the later one in this file wins. Hints show an action's first key.

# Wherever no text is being typed.
everywhere:
  j: down
  k: up
  down: down
  up: up
  pagedown: page-down
  pageup: page-up
  g: top
  G: bottom
  home: top
  end: bottom
  enter: open
  esc: back
  "?": help
  q: quit
  ctrl-c: quit
  ctrl-z: suspend

# In every pane of the main screen.
home:
  n: new
  a: answer
  m: message
  d: diff
  e: edit
  t: take-over
  "!": shell
  p: pause
  r: retry
  v: verify
  S: ship
  x: drop
  A: archive
  u: undo
  H: show-archived
  b: board
  s: stats
  R: roadmap
  W: checkout
  M: merge
  ctrl-r: refresh
  P: projects
  T: themes
  I: init
  E: last-error
  ":": palette
  tab: next-pane
  shift-tab: previous-pane
  right: next-tab
  left: previous-tab
  "1": show-output
  "2": show-diff
  "3": show-plan
  "4": show-ledger
  z: zoom

# In the list of threads.
threads:
  /: filter
  space: mark
  "*": mark-all

# In output, diffs, plans, the ledger, claims and details.
viewer:
  /: search
  space: fold
  y: copy
  f: follow
  "]": next-section
  "[": previous-section

# In a thread's diff.
diff:
  c: comment
  C: send-comments

# While a search is on.
search:
  n: next-match
  N: previous-match

# In the batch of questions.
batch:
  a: choose-a
  b: choose-b
  c: choose-c
  d: choose-d
  e: write
  v: details
  D: diff
  u: undo
  s: skip

# When asked to confirm.
confirm:
  y: confirm
  n: back

# While typing. Other keys edit the text as in Emacs.
input:
  enter: submit
  esc: back
  ctrl-c: back
  ctrl-j: newline
  alt-enter: newline
  shift-enter: newline
  tab: complete
  up: up
  down: down
  pageup: page-up
  pagedown: page-down
  ctrl-t: workflow
  ctrl-s: squad
  ctrl-l: shared
  ctrl-o: attach
  ctrl-g: editor
  ctrl-z: suspend
