//! Repositories as people keep them. In each, an agent's change goes all the way to the remote.

use super::Shop;

/// Clones the remote again by a script, and conducts a whole thread from `folder`.
fn lands_from(shop: &Shop, layout: &str, folder: &str) {
    shop.sh(&format!("cd ..; git -C remote.git config uploadpack.allowFilter true; {layout}"));
    shop.ork_in(&shop.world.root.join(folder), &["run", "a task", "--mode", "auto"]).succeeded();
    assert_eq!(shop.landed().len(), 1);
    let here =
        shop.sh_in(&shop.world.root.join(folder), "git rev-parse main; git fsck --no-dangling --no-progress");
    assert_eq!(here, shop.sh("git -C ../remote.git rev-parse main"));
}

#[test]
fn a_subfolder_of_a_path_with_odd_characters() {
    let shop = Shop::with_agent("", "");
    shop.script(".git/hooks/pre-commit", "git diff --cached --check");
    let layout = r#"cp -R repo "a \"b\" \$c; ação [*]'s"; cd a*s; mkdir -p sub/folder"#;
    lands_from(&shop, layout, "a \"b\" $c; ação [*]'s/sub/folder");
}

#[test]
fn a_linked_worktree() {
    let shop = Shop::with_agent("", "");
    lands_from(&shop, "git -C repo worktree add -q ../linked", "linked");
    assert_eq!(shop.sh("ls *.done ../linked | grep -c done"), "1");
}

#[test]
fn a_bare_repository() {
    lands_from(&Shop::with_agent("", ""), "git clone -q --bare remote.git bare.git", "bare.git");
}

#[test]
fn a_bare_repository_with_a_worktree_for_each_branch() {
    let shop = Shop::with_agent("", "");
    let layout = "git clone -q --bare remote.git p/.bare; echo 'gitdir: .bare' > p/.git; git -C p worktree add -q main";
    lands_from(&shop, layout, "p/main");
    shop.sh("ls ../p/main/*.done");
}

#[test]
fn a_separate_git_directory() {
    let shop = Shop::with_agent("", "");
    lands_from(&shop, "git clone -q --separate-git-dir apart.git remote.git files", "files");
    shop.sh("ls ../files/*.done");
}

#[test]
fn a_shallow_clone_whose_remote_has_moved() {
    let shop = Shop::with_agent("", "");
    shop.push_from_elsewhere("touch second");
    shop.sh("git clone -q --depth 1 \"file://$WORLD/remote.git\" ../shallow");
    shop.push_from_elsewhere("touch third");
    lands_from(&shop, "", "shallow");
    assert_eq!(shop.sh("git -C ../shallow rev-parse --is-shallow-repository"), "true");
}

#[test]
fn partial_clones_whose_remote_has_moved() {
    for filter in ["blob:none", "tree:0"] {
        let shop = Shop::with_agent("", "test $ORK_PHASE != GO || echo 10 >> a");
        shop.sh(&format!(
            "git -C ../remote.git config uploadpack.allowFilter true
             git clone -q --filter={filter} \"file://$WORLD/remote.git\" ../partial"
        ));
        shop.push_from_elsewhere("(echo 0; cat a) > t; mv t a; echo '# more' >> orkastery.yaml");
        lands_from(&shop, "", "partial");
        assert_eq!(shop.sh("grep -c . ../partial/a"), "11");
    }
}

#[test]
fn a_sparse_checkout_stays_sparse_and_loses_no_file() {
    let shop = Shop::with_agent("verify: {test: 'test -e out/f'}", "test $ORK_PHASE != GO || touch out/new");
    shop.sh("mkdir in out; touch in/f out/f; save folders; git push -q");
    lands_from(&shop, "git -C repo sparse-checkout set --sparse-index in", "repo");
    assert_eq!(shop.sh("test ! -e out; git ls-tree -r --name-only main out"), "out/f\nout/new");
}

#[test]
fn submodules_are_there_for_the_agent_and_the_checks() {
    let shop = Shop::with_agent("verify: {test: 'test -e lib/code'}", "test -e lib/code || exit 1");
    shop.sh("git init -q ../lib; (cd ../lib; touch code; save code)
             git -c protocol.file.allow=always submodule -q add \"$WORLD/lib\" lib; save submodule; git push -q");
    let link = shop.sh("git rev-parse main:lib");
    lands_from(&shop, "", "repo");
    shop.run("a second task, in reused trees").succeeded();
    assert_eq!(shop.sh("git rev-parse main:lib; git status --short; ls lib"), format!("{link}\ncode"));
}

#[test]
fn a_project_that_is_itself_a_submodule() {
    let shop = Shop::with_agent("", "");
    let layout = "git init -q outer; git -C outer -c protocol.file.allow=always submodule -q add \"$WORLD/remote.git\" inner";
    lands_from(&shop, layout, "outer/inner");
    shop.sh("ls ../outer/inner/*.done");
}

#[test]
fn files_go_through_clean_and_smudge_filters() {
    let shop = Shop::with_agent(
        "verify: {test: 'grep -q old old.big'}",
        "test $ORK_PHASE != GO || echo new > new.big",
    );
    shop.sh("git config filter.store.clean 'tr a-z A-Z'; git config filter.store.smudge 'tr A-Z a-z'
             echo '*.big filter=store' > .gitattributes; echo old > old.big; save big; git push -q");
    lands_from(&shop, "", "repo");
    assert_eq!(
        shop.sh("git show main:old.big main:new.big; cat new.big; git status --short"),
        "OLD\nNEW\nnew"
    );
}

#[test]
fn sha256_objects() {
    let shop = Shop::with_agent("", "");
    let layout = "rm -rf remote.git repo/.git; git init -q --bare -b main --object-format=sha256 remote.git; cd repo
                  git init -q -b main --object-format=sha256; save first; git remote add origin ../remote.git; git push -qu origin main";
    lands_from(&shop, layout, "repo");
    assert_eq!(shop.sh("git rev-parse main").len(), 64);
}

#[test]
fn reftable_refs() {
    let shop = Shop::with_agent("", "");
    shop.script("../hooks/pre-commit", "git rev-parse --verify -q origin/main");
    // Git has had reftable since 2.45. An older one ignores the variable.
    let layout =
        "GIT_DEFAULT_REF_FORMAT=reftable git clone -q -c core.hooksPath=\"$WORLD/hooks\" remote.git table";
    lands_from(&shop, layout, "table");
    shop.sh("ls ../table/*.done");
}

#[test]
fn a_base_not_called_main_and_a_remote_not_called_origin() {
    let shop = Shop::with_agent("", "");
    shop.sh("git branch -m release/1.x; git remote rename origin company; git push -qu company release/1.x
             git tag release/1.x");
    shop.run("a task").succeeded();
    assert_eq!(shop.sh("git -C ../remote.git ls-tree --name-only release/1.x | grep -c done"), "1");
    assert!(shop.landed().is_empty());
}

#[test]
fn any_title() {
    let shop = Shop::with_agent("branch: 'ork/{title}-{id}'", "");
    for title in [
        "$(touch pwned) `id` \"quoted\" it's",
        "# 日本語 🚀",
        "--force..HEAD@{1}.lock",
        "{name} %s \\n",
        "...",
    ] {
        shop.ork(&["run", "--mode", "auto", "--", title]).succeeded();
        let subject = shop.sh("git log -1 --format=%s main");
        assert!(title.ends_with(&subject) && !subject.is_empty(), "{title} became {subject}");
    }
    assert_eq!(shop.landed().len(), 5);
}
