//! The files that users write.

mod init;
mod manifest;
mod reference;
mod settings;

use std::{env, fs, path::Path};

/// Holds a generated page to the code. `UPDATE_DOCS=1` rewrites the page instead.
pub fn assert_current(page: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, expected).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == expected, "{page} is stale: run `UPDATE_DOCS=1 cargo test`");
}
