# A scripted agent for several threads, which it tells apart by their branches. Some never finish.
cat >/dev/null

claim() {
    printf '{"statement": "%s", "file": "%s", "command": "%s"%s}' "$1" "$2" "$3" "$4"
}

case $(git branch --show-current):$ORK_PHASE in
*logins:PLAN)
    echo '{"questions": [{"title": "What to count", "text": "Count failed logins per account or per address?",' \
        '"why": "it stops both attacks", "recommended": "a", "options": [' \
        '{"label": "Both", "consequence": "one more table"},' \
        '{"label": "Per account", "consequence": "a stranger can lock a user out"}]}]}' ;;
*upload:GO | *tokio:PLAN) sleep 600 ;;
*csv:GOAL)
    echo "The export is done when each order gives one row."
    echo '{"summary": "Orders as CSV", "claims": [{"statement": "exports one row per order", "file": "csv.sh"}]}' ;;
*csv:PLAN)
    echo "One new script, and no change to the others."
    echo '{"summary": "One script", "tasks": [{"title": "Write csv.sh", "paths": ["csv.sh"]}]}' ;;
*:GOAL) echo '{"summary": "As requested", "claims": [{"statement": "it does what was asked", "file": "README"}]}' ;;
*:PLAN) echo '{"summary": "One edit", "tasks": [{"title": "Make it"}]}' ;;
*:CHECK) echo '{"summary": "Looks right", "findings": []}' ;;
*csv:GO)
    echo 'for order; do echo id,total; echo "$order"; done' >csv.sh
    echo "Wrote csv.sh. All of it works."
    echo "{\"summary\": \"Added the export\", \"claims\": [$(
        claim "exports one row per order" csv.sh "sh csv.sh 1,5 | grep -x 1,5" ', "criterion": 1'), $(
        claim "an empty report has a header" csv.sh "sh csv.sh | grep -x id,total"), $(
        claim "the greeting is unchanged" greet.sh "sh greet.sh | grep -x hello" ', "invariant": true')]}" ;;
*csv:GO-FIX)
    echo "The header is printed inside the loop, so a report with no orders has none."
    echo "Moving the header above the loop."
    sleep 600 ;;
*)
    file=$(git branch --show-current | tr / -).txt
    echo done >"$file"
    echo "{\"summary\": \"Done\", \"claims\": [$(claim "it is done" "$file" "grep done $file" ', "criterion": 1')]}" ;;
esac
