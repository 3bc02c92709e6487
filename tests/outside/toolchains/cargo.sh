mkdir src tests
echo /target >.gitignore
cat >Cargo.toml <<'E'
[package]
name = "greet"
version = "0.1.0"
edition = "2021"

[dependencies]
itoa = "1"
E
cat >src/lib.rs <<'E'
pub fn greet(times: u8) -> String {
    format!("hello x{}", itoa::Buffer::new().format(times))
}
E
echo '#[test] fn says_hello() { assert!(greet::greet(2).starts_with("hello")); }' >tests/old.rs
cargo generate-lockfile --quiet
