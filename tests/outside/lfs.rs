//! A thread in a repository that keeps files in the real Git LFS.

use crate::{
    installed,
    support::{HONEST_GO, MANIFEST, World},
};

#[test]
fn large_files_reach_the_agent_the_checks_and_the_remote() {
    let world = World::new();
    std::os::unix::fs::symlink(installed("git-lfs"), world.root.join("bin/git-lfs")).unwrap();
    world.git(&["lfs", "install"]);
    world.git(&["lfs", "track", "*.bin"]);
    world.write("old.bin", "old content\n");
    let work = format!("grep -q 'old content' old.bin && echo 'new content' > new.bin\n{HONEST_GO}");
    let manifest = format!("{MANIFEST}  large: \"! grep oid *.bin\"\n");
    let world = world.agent_with(&manifest, &[("GO", &work)]);

    world.ork(&["run", "add an exclamation mark", "--mode", "auto"]).ok();

    assert!(world.remote_git(&["show", "main:new.bin"]).starts_with("version https://git-lfs"));
    world.git(&["clone", "--quiet", world.remote.to_str().unwrap(), "../fresh"]);
    for checkout in ["repo", "fresh"] {
        assert_eq!(std::fs::read(world.root.join(checkout).join("new.bin")).unwrap(), b"new content\n");
    }
    assert_eq!(world.git(&["status", "--short"]), "");
}
