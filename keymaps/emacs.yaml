# The default keys, with Emacs's motions.
extends: default

everywhere:
  j: none
  k: none
  ctrl-n: down
  ctrl-p: up
  ctrl-v: page-down
  alt-v: page-up
  alt-<: top
  alt->: bottom
  ctrl-g: back
  ctrl-x ctrl-c: quit

home:
  ctrl-f: next-tab
  ctrl-b: previous-tab
  ctrl-x o: next-pane
  ctrl-x 1: zoom
  ctrl-x u: undo
  alt-x: palette

threads:
  ctrl-s: filter

viewer:
  ctrl-s: search
  alt-w: copy

search:
  ctrl-s: next-match
  ctrl-r: previous-match

input:
  ctrl-n: down
  ctrl-p: up
  ctrl-g: back
  alt-e: editor
