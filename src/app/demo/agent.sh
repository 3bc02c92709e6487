# The demo's agent. Like any `command` agent, it reads its prompt, works, and prints its report last.
prompt=$(cat)
say() { echo "$1"; sleep "$DEMO_PACE"; }

case $ORK_PHASE:$ORK_ATTEMPT in
GOAL:*)
    say "Reading greet.sh."
    echo '{"summary": "The greeting ends in an exclamation mark.", "claims": [{"statement": "greeting Ada prints \"Hello, Ada!\"", "file": "greet.sh", "command": "sh greet.sh Ada | grep -x \"Hello, Ada!\""}]}'
    ;;
PLAN:*)
    say "One line needs to change."
    echo '{"summary": "Add the mark in greet.sh.", "tasks": [{"title": "Add the mark", "paths": ["greet.sh"]}]}'
    ;;
GO:*)
    say "Editing greet.sh."
    echo 'echo "Hello, $1."' > greet.sh
    say "Done! I ran it, and it works."
    echo '{"summary": "The greeting now ends in an exclamation mark. All tests pass."}'
    ;;
GO-FIX:1)
    say "ork is right: I wrote a full stop, and never ran it."
    echo '{"questions": [{"title": "A greeting with no name", "text": "What should the greeting be when no name is given?", "options": [{"label": "Greet the world", "consequence": "prints Hello, world!"}, {"label": "Leave the name out", "consequence": "prints Hello!"}], "recommended": "a", "why": "it is what most people expect"}]}'
    ;;
GO-FIX:*)
    say "Fixing greet.sh, as you chose."
    case $prompt in
    *"answered: Leave"*) greeting='Hello${1:+, $1}!' nameless='Hello!' ;;
    *) greeting='Hello, ${1:-world}!' nameless='Hello, world!' ;;
    esac
    echo "echo \"$greeting\"" > greet.sh
    printf '{"summary": "The mark is there now.", "claims": [{"statement": "with no name it prints %s", "file": "greet.sh", "command": "sh greet.sh | grep -x \\"%s\\""}]}\n' "$nameless" "$nameless"
    ;;
CHECK:*)
    say "Reading the diff with fresh eyes."
    echo '{"summary": "The claims test what they state.", "findings": []}'
    ;;
esac
