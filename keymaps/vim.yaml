# The default keys, with Vim's motions.
extends: default

everywhere:
  g: none
  g g: top
  ctrl-d: page-down
  ctrl-u: page-up
  ctrl-f: page-down
  ctrl-b: page-up
  Z Z: quit

home:
  l: next-tab
  h: previous-tab
  g t: next-tab
  g T: previous-tab
  ctrl-w w: next-pane
  ctrl-w W: previous-pane
  ctrl-w o: zoom
  i: message

viewer:
  y: none
  y y: copy
  o: fold
  "}": next-section
  "{": previous-section

input:
  ctrl-n: down
  ctrl-p: up
