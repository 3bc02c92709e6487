//! The sample projects that deliveries are made to.

#[derive(Clone, Copy, PartialEq)]
pub enum Project {
    /// Shell scripts, whose check names each test.
    Tap,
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
        };
        format!("{common}\n{own}")
    }
}
