//! Finding the landed threads that were undone.

use ork::{
    engine::ship,
    model::{Commit, ThreadId},
    store::Ledger,
};

use super::Shop;

#[test]
fn a_revert_counts_until_it_is_itself_reverted() {
    for merge in ["merge", "squash"] {
        let shop = Shop::new(&format!("merge: {merge}"));
        let made = ["one", "two", "three"].map(|name| shop.thread(name, ""));
        shop.ship(&made.each_ref()).succeeded();
        let ledger = Ledger::open(&shop.world.state()).unwrap();
        let threads = made.each_ref().map(|made| ledger.thread(&ThreadId::new(&made.id)).unwrap());
        let reverted = || ship::reverted(&shop.repo(), &threads.each_ref().map(|thread| &**thread)).unwrap();
        let revert = |commit: &str| {
            Commit::new(shop.sh(&format!("git revert --no-edit -m 1 {commit} >&2; git rev-parse HEAD")))
        };
        assert_eq!(reverted(), []);

        let undoing = revert(threads[1].landed.as_ref().unwrap().landing.commit.as_str());
        assert_eq!(reverted(), [(threads[1].id.clone(), undoing)]);
        revert("HEAD");
        assert_eq!(reverted(), []);
    }
}
