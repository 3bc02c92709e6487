"""A whole #Auto thread with an instant agent, against a script that does the same with no judgement."""

from ..fixtures import OrkWorld
from ..report import Row, against, note
from ..world import Bench, require, write

# The agent, the check and the claim each leave a line here, so that the script can run them as often as ork did.
CHECK = 'echo check >>"$HOME/tally/runs"'
AGENT = """cat >/dev/null
echo "$ORK_PHASE" >>"$HOME/tally/runs"
file=$(cat next).txt
case $ORK_PHASE in
GOAL) echo '{"summary": "Add a file", "claims": [{"statement": "it is there", "file": "'$file'"}]}' ;;
PLAN) echo '{"summary": "One edit", "tasks": [{"title": "Add it", "paths": ["'$file'"]}]}' ;;
GO)
    echo done >$file
    echo '{"summary": "Added", "claims": [{"statement": "it is there", "file": "'$file'", "criterion": 1,' \\
        '"command": "sh claim.sh && grep -q done '$file'"}]}' ;;
CHECK) echo '{"summary": "Looks right", "findings": []}' ;;
esac
"""


def step(run: str, name: str) -> str:
    if run == "check":
        return f"sh -c '{CHECK}'"
    if run == "claim":
        return f"sh -c 'sh claim.sh && grep -q done {name}.txt' || true"
    agent = f"echo prompt | ORK_PHASE={run} sh agent.sh"
    return f"{agent}; git add -A; git commit -qm {name}" if run == "GO" else agent


def measure(bench: Bench) -> list[Row]:
    ours, plain = OrkWorld(bench, CHECK, AGENT), OrkWorld(bench, CHECK, AGENT)
    write(ours.home / ".config/ork/settings.yaml", "confinement: {write: [~/tally]}\n")
    runs: list[str] = []

    def begin(world: OrkWorld) -> str:
        name = world.new_name()
        world.publish({"next": name, "claim.sh": CHECK.replace("check", "claim")})
        write(world.home / "tally/runs", "")
        return name

    def ork() -> float:
        name = begin(ours)
        ran = ours.timed("run", name, "--mode", "auto")
        ours.require_landed([name])
        runs[:] = (ours.home / "tally/runs").read_text().split()
        return ran.milliseconds

    def script() -> float:
        name = begin(plain)
        lines = [
            f"git worktree add -qb {name} ../{name}",
            f"cd ../{name}",
            *(step(run, name) for run in runs),
        ]
        lines += [
            "cd ../repo",
            f"git merge -q --no-ff --no-edit {name}",
            "git push -q",
            "git ls-remote origin main",
        ]
        ran = plain.run("sh", "-ec", "\n".join(lines))
        plain.require_landed([name])
        require((plain.home / "tally/runs").read_text().split() == runs, "the script ran what ork ran")
        return ran.milliseconds

    figures = bench.clock.medians({"ork": ork, "a fixed script": script}, rounds=9)
    note(f"  each ran: {' '.join(runs)}")
    return [against("a whole #Auto thread", figures, 1 / 2)]
