//! The sample projects that deliveries are made to.

use std::path::Path;

use crate::support::{Output, World};

/// `sub FILE FROM TO` replaces text, alike on Linux and macOS.
pub const PRELUDE: &str = r#"set -e; sub() { sed "s|$2|$3|" "$1" >"$1.new"; mv "$1.new" "$1"; }"#;

/// A world that also has the cargo that built these tests.
pub fn world() -> World {
    let mut world = World::new();
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    world.env.set("PATH", format!("{toolchain}:{}", world.env.get("PATH").unwrap()));
    world
}

#[track_caller]
pub fn sh(world: &World, script: &str) -> String {
    let ran = Output::of(world.command("sh").args(["-c", &format!("{PRELUDE}\n{script}")]), "");
    ran.ok().stdout.trim_end().to_owned()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Project {
    /// Shell scripts, whose check names each test.
    Tap,
    /// The same, with a check that only exits 0 or 1.
    Plain,
    Rust,
}

impl Project {
    pub fn files(self) -> String {
        let common = r#"mkdir tests; echo '# Sample' >README.md; printf 'local\nout\ncache\ntarget\n' >.gitignore
echo 'echo "hello $1"' >greet.sh; echo 'echo $(($1 + $2))' >add.sh
echo 'test "$(sh greet.sh you)" = "hello you"' >tests/greet.sh; echo 'test "$(sh add.sh 1 2)" = 3' >tests/add.sh"#;
        let own = match self {
            Self::Tap => {
                r#"cat >check.sh <<'END'
n=0 status=0
for test in tests/*.sh; do
  n=$((n + 1))
  if sh "$test"; then echo "ok $n - $test"; else echo "not ok $n - $test"; status=1; fi
done
echo "1..$n"
exit $status
END"#
            }
            Self::Plain => r#"printf 'set -e\nfor test in tests/*.sh; do sh "$test"; done\n' >check.sh"#,
            Self::Rust => {
                r#"mkdir src; printf '[workspace]\n[package]\nname = "sums"\nedition = "2021"\n' >Cargo.toml
echo '#[test] fn subtracts() { assert_eq!(sums::minus(3, 1), 2); }' >tests/minus.rs
cat >src/lib.rs <<'END'
pub fn add(a: i32, b: i32) -> i32 { a + b }
pub fn minus(a: i32, b: i32) -> i32 { a - b }
// next

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
    }
    // more
}
END"#
            }
        };
        format!("{common}\n{own}")
    }
}
