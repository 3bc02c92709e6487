//! Reads the end of a live output file, in the same memory however long the file or a line of it is.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Seek, SeekFrom},
    path::PathBuf,
};

use crate::model::Activity;

/// The most that one read takes in. It holds the longest line that ork writes.
const WINDOW: u64 = 1 << 20;

pub struct Tail {
    pub path: PathBuf,
    /// Where the first line that has not been read starts, or a place inside one that is too long.
    offset: u64,
    inside_line: bool,
}

impl Tail {
    pub fn new(path: PathBuf) -> Self {
        Self { path, offset: 0, inside_line: false }
    }

    /// The whole lines that were added since the last read.
    pub fn read(&mut self) -> io::Result<Vec<Activity>> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened?,
        };
        let length = file.metadata()?.len();
        if length < self.offset {
            (self.offset, self.inside_line) = (0, false);
        }
        let mut activities = Vec::new();
        if length - self.offset > WINDOW {
            (self.offset, self.inside_line) = (length - WINDOW, true);
            let text = "earlier output is left out here; `ork thread log` prints all of it".into();
            activities.push(Activity::Notice { text });
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(self.offset))?;
        file.take(length - self.offset).read_to_end(&mut bytes)?;
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let is_whole = line.ends_with(b"\n");
            if !is_whole && !self.inside_line {
                break;
            }
            // A line that a crash cut short is passed over.
            activities.extend((!self.inside_line).then(|| serde_json::from_slice(line).ok()).flatten());
            self.offset += line.len() as u64;
            self.inside_line = !is_whole;
        }
        Ok(activities)
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, os::unix::fs::FileExt};

    use super::*;

    fn printed(text: &str) -> Activity {
        Activity::Printed { text: text.into() }
    }

    fn line(text: &str) -> String {
        crate::model::to_json(&printed(text)) + "\n"
    }

    #[test]
    fn a_line_counts_once_it_is_whole() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut tail = Tail::new(file.path().to_owned());
        let second = line("ação");
        write!(file, "{}{{cut short\n{}", line("one"), &second[..9]).unwrap();
        assert_eq!(tail.read().unwrap(), [printed("one")]);
        write!(file, "{}", &second[9..]).unwrap();
        assert_eq!(tail.read().unwrap(), [printed("ação")]);
        assert_eq!(tail.read().unwrap(), []);
    }

    #[test]
    fn only_the_end_of_a_huge_file_is_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut tail = Tail::new(file.path().to_owned());
        file.as_file().set_len(1 << 30).unwrap();
        assert!(matches!(tail.read().unwrap()[..], [Activity::Notice { .. }]));
        file.as_file().write_all_at(format!("\n{}", line("after")).as_bytes(), 1 << 30).unwrap();
        assert_eq!(tail.read().unwrap(), [printed("after")]);
    }
}
