//! A real PostgreSQL for each tree, through `services`.

use std::net::TcpStream;

use ork::engine::trees::{Access, Site};

use super::{attempt, project, run};

/// The script of docs/workspaces.md. PostgreSQL refuses root, so root runs it in a user namespace.
const PROJECT: &str = r#"
cat >db <<'E'
#!/bin/sh
[ "$(id -u)" != 0 ] || exec unshare --user "$0" "$@"
data=$TMPDIR/pg
case $1 in
up)   [ -d "$data" ] || initdb --no-sync --auth=trust --username=app "$data"
      pg_ctl start -D "$data" -l "$data/log" -o "-p $ORK_PORT -k '$TMPDIR'" ;;
down) pg_ctl stop -D "$data" -m fast ;;
esac
E
chmod +x db
cat >orkastery.yaml <<'E'
worktree:
  env: {DATABASE_URL: "postgres://app@localhost:${ORK_PORT}/postgres"}
  services: {up: ./db up, down: ./db down}
E"#;

const MIGRATE: &str = r#"psql "$DATABASE_URL" -c 'create table greeting ()'"#;

fn is_migrated(site: &Site) -> bool {
    run(site, r#"psql "$DATABASE_URL" -c 'select 1'"#);
    attempt(site, r#"psql "$DATABASE_URL" -c 'table greeting'"#).end.success()
}

#[test]
fn a_migration_stays_in_its_own_tree_and_its_own_proof() {
    let sample = project(PROJECT);
    let main = sample.main();
    let enter = |name| sample.enter(&sample.workspace(name), Access::Write);
    let (first, second, mut lease) = (enter("first"), enter("second"), sample.lease());
    run(&first, MIGRATE);
    assert!(is_migrated(&first) && !is_migrated(&second));
    run(lease.reset(&main).unwrap(), MIGRATE);
    assert!(!is_migrated(lease.reset(&main).unwrap()));

    let (address, log) =
        (format!("127.0.0.1:{}", first.env().get("ORK_PORT").unwrap()), first.tmp().join("pg/log"));
    drop(first);
    assert!(TcpStream::connect(address).is_err());
    assert!(std::fs::read_to_string(log).unwrap().contains("database system is shut down"));
    assert!(is_migrated(&enter("first")));
}
