//! Fast-forwarding the owner's checkout.

use ork::model::Reason;

use super::Lab;

/// The index, the stash and each file's bytes.
const STATE: &str =
    "git ls-files --stage; git stash list; find . -name .git -prune -o -type f -exec cksum {} + | sort";

/// The owner's checkout after their edits, and whether it could take a commit of `incoming`.
fn fast_forward(incoming: &str, edits: &str) -> (Lab, String, Result<(), Reason>) {
    let lab = Lab::new();
    lab.sh("git config merge.autoStash true; mkdir d; echo f > d/f; save folder");
    let commit = lab.work(&lab.workspace("w"), incoming).unwrap().unwrap();
    lab.sh(edits);
    let before = lab.sh(STATE);
    let moved = lab.repo().current().unwrap().fast_forward(&commit).map_err(|fault| fault.reason);
    assert_eq!(lab.commit("HEAD") == commit, moved.is_ok());
    (lab, before, moved)
}

#[test]
fn whatever_the_owner_has_in_the_way_stops_it_and_stays() {
    for (incoming, edits) in [
        ("echo 10 >> a", "echo 0 > t; cat a >> t; mv t a"),
        ("echo 10 >> a", "echo mine > a; git add a"),
        ("echo 10 >> a", "rm a"),
        ("echo 10 >> a", "git mv a renamed"),
        ("echo 10 >> a", "git update-index --assume-unchanged a; echo mine > a"),
        ("echo 10 >> a", "git update-index --skip-worktree a; echo mine > a"),
        ("rm a", "echo mine > a"),
        ("echo x > new", "echo mine > new"),
        ("echo x > .env; git add -f .env", "echo SECRET > .env"),
        ("mkdir .env; echo x > .env/f; git add -f .env", "echo SECRET > .env"),
        ("rm -r d; echo x > d", "echo SECRET > d/.env"),
        (
            "echo x > new",
            "git switch -qc side; touch s; save s; git switch -q main; git merge -q --no-ff --no-commit side",
        ),
    ] {
        let (lab, before, moved) = fast_forward(incoming, edits);
        assert_eq!(moved, Err(Reason::TreeBlocked), "{incoming} over {edits}");
        assert_eq!(lab.sh(STATE), before, "{incoming} over {edits}");
    }
}

#[test]
fn edits_beside_the_change_stay_as_they_are() {
    let edits =
        "echo staged > b; git add b; echo more >> b; echo u > untracked; echo SECRET > .env; rm .gitignore";
    for incoming in ["echo 10 >> a", "rm -r d; echo x > d", "rm a; mkdir a; touch a/in"] {
        let (lab, _, moved) = fast_forward(incoming, edits);
        assert_eq!(moved, Ok(()), "{incoming}");
        let seen = lab.sh("git status --short; git show :b; cat b untracked .env");
        assert_eq!(seen, " D .gitignore\nMM b\n?? .env\n?? untracked\nstaged\nstaged\nmore\nu\nSECRET");
    }
}

#[test]
fn an_ignored_file_outlives_the_folder_that_a_commit_removes() {
    let (lab, _, moved) = fast_forward("rm -r d", "echo SECRET > d/.env");
    assert_eq!((moved, lab.sh("cat d/.env").as_str()), (Ok(()), "SECRET"));
}
