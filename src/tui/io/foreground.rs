//! Programs that get the terminal for a while: the user's editor, and ork's own commands.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use crate::{
    model::{Doing, Fault, Result, request::REQUEST_BYTE_LIMIT, text},
    process::{self, Env},
};

/// The text as the user saved it.
pub fn edit(env: &Env, text: &str, suffix: &str) -> Result<String> {
    let editor =
        ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env.get(name)).find(|editor| !editor.is_empty());
    let editor = editor.unwrap_or("vi");
    let file =
        tempfile::Builder::new().prefix("ork-").suffix(suffix).tempfile().doing("make a file to edit")?;
    fs::write(file.path(), text).doing("write the file to edit")?;
    // As git does: the setting may hold arguments, and the path stays one word.
    let mut shell = process::command("sh", env);
    let status = inheriting(shell.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path())).status();
    if !status.doing("start the editor")?.success() {
        return Err(Fault::usage(format!("the editor `{editor}` failed, so nothing was changed"))
            .next("name your editor in the variable EDITOR"));
    }
    read(file.path()).map_err(|fault| match file.keep() {
        Ok((_, path)) => fault.next(format!("what you saved is in {}", path.display())),
        Err(_) => fault,
    })
}

fn read(path: &Path) -> Result<String> {
    if fs::metadata(path).doing("read the edited file")?.len() > REQUEST_BYTE_LIMIT as u64 {
        return Err(Fault::usage("the edited text is over 256 KiB"));
    }
    let saved = fs::read_to_string(path).doing("read the edited file")?;
    Ok(text::unix(&saved))
}

/// With `linger`, and after a failure, what it printed stays until Enter.
pub fn ork(exe: &Path, env: &Env, root: &Path, args: &[String], linger: bool) -> Result<()> {
    let status =
        inheriting(process::command(exe, env).args(args).current_dir(root)).status().doing("start ork")?;
    if linger || !status.success() {
        io::stderr().write_all(b"\nPress Enter to go back to ork. ").doing("write to the terminal")?;
        io::stdin().read_line(&mut String::new()).doing("read the terminal")?;
    }
    Ok(())
}

fn inheriting(command: &mut std::process::Command) -> &mut std::process::Command {
    use std::process::Stdio;
    command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_cannot_be_taken_is_kept() {
        let mut env = Env::current();
        env.set("VISUAL", "head -c 300000 /dev/zero >>");
        let next = edit(&env, "my words", ".md").unwrap_err().next.unwrap();
        let kept = next.strip_prefix("what you saved is in ").unwrap();
        assert!(fs::read(kept).unwrap().starts_with(b"my words"));
        fs::remove_file(kept).unwrap();
    }
}
