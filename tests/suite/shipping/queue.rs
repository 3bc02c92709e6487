//! The merge queue: batches, bisection, conflicts and messages.

use super::Shop;
use crate::support::ORK;

#[test]
fn a_batch_lands_with_one_push_and_a_good_message_for_each_thread() {
    let shop = Shop::new("subject: 'feat({name}): {title}'");
    let threads = ["one", "two", "three"].map(|name| shop.thread(name, ""));
    shop.ship(&threads.each_ref()).succeeded();

    shop.assert_in_step();
    assert_eq!(shop.sh("git -C ../remote.git reflog main | grep -c ."), "2");
    assert_eq!(shop.sh("git rev-list --merges --count main"), "3");
    let id = &threads[1].id;
    assert_eq!(
        shop.sh(&format!("git log --format=%B --grep 'Ork-Thread: {id}'")),
        format!("feat(two): two\n\nVerified:\n- it is done\n\nOrk-Thread: {id}")
    );
}

#[test]
fn a_squash_is_one_plain_commit_for_each_thread() {
    let shop = Shop::new("merge: squash");
    let threads = ["one", "two"].map(|name| shop.thread(name, "echo x > extra-$NAME; save early"));
    shop.ship(&threads.each_ref()).succeeded();
    shop.assert_in_step();
    assert_eq!(shop.sh("git log --format=%s; cat extra-*"), "two\none\nfirst\nx\nx");
}

#[test]
fn two_threads_that_pass_alone_and_fail_together_never_both_land() {
    for together in [true, false] {
        let shop = Shop::new("verify: {test: 'test ! -e left -o ! -e right'}");
        let [first, left, middle, right, last] =
            ["first", "left", "middle", "right", "last"].map(|name| shop.thread(name, "touch $NAME"));
        if !together {
            shop.ship(&[&left]).succeeded();
        }
        let batch = if together {
            vec![&first, &left, &middle, &right, &last]
        } else {
            vec![&first, &right, &middle, &last]
        };
        shop.ship(&batch).refused("verify.regression");

        assert_eq!(shop.landed(), ["first", "last", "left", "middle"]);
        assert!(!shop.is_shipped(&right));
        shop.assert_in_step();
    }
}

#[test]
fn a_thread_that_breaks_a_batch_mates_claim_does_not_land_with_it_or_after_it() {
    let shop = Shop::new("");
    let (one, two) = (shop.thread("one", ""), shop.thread("two", "touch poison"));
    shop.ork(&[
        "claims",
        "add",
        &one.id,
        "a",
        "--claim",
        "no poison",
        "--verify",
        "test ! -e poison",
        "--invariant",
    ])
    .succeeded();
    shop.ork(&["verify", &one.id]).succeeded();
    shop.ship(&[&one, &two]).refused("claims.failed");
    assert_eq!(shop.landed(), ["one"]);

    shop.sh_in(&two.path, "git merge -q --no-edit main");
    shop.ship(&[&two]).refused("human.pending");
    assert_eq!(shop.landed(), ["one"]);
    shop.sh_in(&two.path, "rm poison; save mended");
    shop.ship(&[&two]).succeeded();
}

#[test]
fn a_thread_that_breaks_the_claim_of_an_earlier_batch_does_not_land() {
    let shop = Shop::new("");
    let (one, two) = (shop.thread("one", ""), shop.thread("two", "touch poison"));
    shop.ork(&[
        "claims",
        "add",
        &one.id,
        "a",
        "--claim",
        "no poison",
        "--verify",
        "test ! -e poison",
        "--invariant",
    ])
    .succeeded();
    shop.ship(&[&one]).succeeded();
    shop.ship(&[&two]).refused("human.pending");
    assert_eq!(shop.landed(), ["one"]);
}

#[test]
fn a_landed_claim_that_loses_its_verdict_is_broken_too() {
    let shop = Shop::new("");
    shop.sh("echo true > tool; chmod +x tool; save tool; git push -q");
    let (one, two) = (shop.thread("one", ""), shop.thread("two", "rm tool"));
    shop.ork(&["claims", "add", &one.id, "tool", "--claim", "it runs", "--verify", "./tool", "--invariant"])
        .succeeded();
    shop.ship(&[&one]).succeeded();
    assert!(shop.ship(&[&two]).stopped_at("human.pending").contains("breaks a claim"));
}

#[test]
fn a_check_for_shipping_runs_on_the_merged_result_in_every_mode() {
    for mode in ["push", "branch", "local"] {
        let shop = Shop::new(&format!("ship: {mode}\nverify: {{e2e: {{run: 'test ! -e bad', at: ship}}}}"));
        let before = shop.sh("git ls-remote origin; git rev-parse main");
        shop.ship(&[&shop.thread("one", "touch bad")]).refused("verify.regression");
        assert_eq!(shop.sh("git ls-remote origin; git rev-parse main"), before);
    }
}

#[test]
fn a_conflict_with_a_batch_mate_counts_only_if_that_one_lands() {
    let shop = Shop::new("verify: {e2e: {run: 'test ! -e bad', at: ship}}");
    let bad = shop.thread("bad", "echo bad > b; touch bad");
    let good = shop.thread("good", "echo good > b");
    let late = shop.thread("late", "echo late > b");
    assert_ne!(shop.ship(&[&bad, &good, &late]).code, 0);
    assert_eq!((shop.landed(), shop.sh("cat b")), (vec!["good".to_owned()], "good".to_owned()));
    shop.ship(&[&late]).refused("merge.conflict");
}

#[test]
fn a_conflict_goes_to_the_agent_and_its_resolution_is_verified_again() {
    let shop = Shop::with_agent(
        "verify: {test: '! grep -q wrong b'}",
        "case $ORK_PHASE-$(head -n 1 b | cut -c 1-5) in
             GO-b) echo ours > b;;
             GO-FIX-'<<<<<') echo wrong > b;;
             GO-FIX-wrong) echo both > b;;
         esac",
    );
    shop.push_from_elsewhere("echo theirs > b");
    shop.run("change b").succeeded();
    assert_eq!(shop.sh("git -C ../remote.git show main:b"), "both");
    shop.assert_in_step();
}

#[test]
fn the_culprit_gets_what_landed_before_it_and_mends_the_failure() {
    let shop = Shop::with_agent(
        "verify: {test: 'test ! -e theirs -o ! -e ours'}",
        "case $ORK_PHASE in GO) touch ours;; GO-FIX) test -e theirs && rm ours;; esac",
    );
    shop.push_from_elsewhere("touch theirs");
    shop.run("add ours").succeeded();
    assert_eq!(shop.sh("ls theirs; test ! -e ours"), "theirs");
    shop.assert_in_step();
}

#[test]
fn a_commit_or_a_drop_while_the_batch_is_verified_keeps_that_thread_out() {
    for drops in [false, true] {
        let shop = Shop::new("");
        let (stays, goes) = (shop.thread("stays", ""), shop.thread("goes", ""));
        // The signing program is the one thing of the owner's that runs between the merge and the intent.
        let interfere = match drops {
            true => format!(
                "{{ '{ORK}' thread drop goes > /dev/null 2>&1 &
                    until '{ORK}' --json thread show goes | grep -q '\"dropped\"'; do sleep 0.01; done; }}"
            ),
            false => {
                format!("git -C '{}' commit -q --no-gpg-sign --allow-empty -m later", goes.path.display())
            }
        };
        shop.script(
            "../signer",
            &format!(
                "cat > /dev/null; unset $(git rev-parse --local-env-vars)
             ! mkdir \"$WORLD/once\" 2> /dev/null || {interfere} >&2
             printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo 'made-up signature'"
            ),
        );
        shop.sh("git config commit.gpgSign true; git config gpg.program \"$WORLD/signer\"");
        assert_ne!(shop.ship(&[&stays, &goes]).code, 0);
        assert_eq!(shop.landed(), ["stays"]);
    }
}

#[test]
fn a_thread_that_the_owner_merged_by_hand_is_not_merged_twice() {
    let shop = Shop::new("");
    let thread = shop.thread("one", "");
    shop.ork(&["verify", &thread.id]).succeeded();
    shop.sh("git merge -q --no-ff --no-edit ork/one");
    let merge = shop.sh("git rev-parse main");
    shop.ship(&[&thread]).succeeded();
    assert_eq!(shop.sh("git -C ../remote.git rev-parse main"), merge);
}

#[test]
fn fifty_threads_started_at_once_from_separate_processes_all_land() {
    let shop = Shop::with_agent("parallel: 8\nverify: {test: 'true'}", "");
    let runs: Vec<_> = std::thread::scope(|scope| {
        let shop = &shop;
        let started: Vec<_> = (0..50).map(|n| scope.spawn(move || shop.run(&format!("task {n}")))).collect();
        started.into_iter().map(|run| run.join().unwrap()).collect()
    });
    let mut ids = Vec::new();
    for run in &runs {
        let id = run.succeeded()["thread"]["id"].as_str().unwrap();
        assert_eq!(shop.ork(&["thread", "show", id]).json["thread"]["state"], "done");
        ids.push(id);
    }
    ids.sort();
    let landed = shop.sh("git log --first-parent --format=%B main | sed -n 's/^Ork-Thread: //p' | sort");
    assert_eq!(landed, ids.join("\n"));
    assert_eq!(shop.landed().len(), 50);
    shop.assert_in_step();
    shop.ork(&["ledger", "verify"]).succeeded();
}
