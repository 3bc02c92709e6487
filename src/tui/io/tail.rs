//! Reads the end of a live output file, in the same memory however long the file or a line of it is.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Seek, SeekFrom},
    path::PathBuf,
};

use crate::tui::OutputLines;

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
    pub fn read(&mut self) -> io::Result<OutputLines> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(OutputLines::default()),
            opened => opened?,
        };
        let length = file.metadata()?.len();
        if length < self.offset {
            (self.offset, self.inside_line) = (0, false);
        }
        let is_cut = length - self.offset > WINDOW;
        if is_cut {
            (self.offset, self.inside_line) = (length - WINDOW, true);
        }
        let mut bytes = Vec::with_capacity((length - self.offset) as usize);
        file.seek(SeekFrom::Start(self.offset))?;
        file.take(length - self.offset).read_to_end(&mut bytes)?;
        if self.inside_line {
            let end = bytes.iter().position(|byte| *byte == b'\n');
            self.offset += bytes.drain(..end.map_or(bytes.len(), |end| end + 1)).len() as u64;
            self.inside_line = end.is_none();
        }
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        self.offset += bytes.len() as u64;
        Ok(OutputLines { bytes, is_cut })
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, os::unix::fs::FileExt};

    use super::*;
    use crate::model::Activity;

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
        assert_eq!(tail.read().unwrap().activities(), [printed("one")]);
        write!(file, "{}", &second[9..]).unwrap();
        assert_eq!(tail.read().unwrap().activities(), [printed("ação")]);
        assert_eq!(tail.read().unwrap().activities(), []);
    }

    #[test]
    fn only_the_end_of_a_huge_file_is_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut tail = Tail::new(file.path().to_owned());
        file.as_file().set_len(1 << 30).unwrap();
        assert!(matches!(tail.read().unwrap().activities()[..], [Activity::Notice { .. }]));
        file.as_file().write_all_at(format!("\n{}", line("after")).as_bytes(), 1 << 30).unwrap();
        assert_eq!(tail.read().unwrap().activities(), [printed("after")]);
    }
}
