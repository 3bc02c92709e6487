//! Ranks texts by the words that they share with a request, with SQLite's full-text search.

use std::collections::HashSet;

use rusqlite::{Connection, params};

use crate::model::Result;

/// A long request says what it is about in its first words.
const WORD_LIMIT: usize = 300;
/// A text that scores less than this share of the best one matches by chance.
const CUT: f64 = 0.25;
/// Words of English and Portuguese that any request or note may have.
const COMMON: &str = "about add adds after all also always an and answer any are as at auto be because been before but by can \
    change classic do does each every fast fix for from had has have how if in instead into is it its just let maestro make may more \
    must need needs never new no not now of on one only or our please should so some than that the their them then there these \
    they this to too up use used uses using very want was we were what when where which while who why will with without would \
    you your adicionar adicione ao aos com como da das de dos em essa esse esta este mais mas na nao não nas nos nunca os ou para \
    pela pelo por que se sem sempre ser um uma usar";

/// The positions of the texts that bear on the request, best first. Of two that are as good, the earlier wins.
pub fn bearing_on(request: &str, texts: impl IntoIterator<Item = String>) -> Result<Vec<usize>> {
    let (request, mut seen) = (request.to_lowercase(), COMMON.split_whitespace().collect::<HashSet<_>>());
    let words =
        request.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1 && seen.insert(word));
    let query = words.take(WORD_LIMIT).map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
    if query.is_empty() {
        return Ok(Vec::new());
    }
    let index = Connection::open_in_memory()?;
    index.execute_batch(
        "CREATE VIRTUAL TABLE texts USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2'); BEGIN",
    )?;
    let mut insert = index.prepare("INSERT INTO texts (rowid, text) VALUES (?, ?)")?;
    (0_u32..)
        .zip(texts)
        .try_for_each(|(position, text)| insert.execute(params![position, text]).map(drop))?;
    let mut search =
        index.prepare("SELECT rowid, -rank FROM texts WHERE texts MATCH ? ORDER BY rank, rowid")?;
    let found: Vec<(u32, f64)> =
        search.query_map([query], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
    // BM25 gives next to nothing for a word that half of the texts have, which among a few texts is any word.
    let least = found.first().filter(|_| found.len() > 5).map_or(0.0, |(_, best)| best * CUT);
    Ok(found
        .into_iter()
        .filter(|(_, score)| *score >= least)
        .map(|(position, _)| position as usize)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_match_by_stems_and_never_by_common_words_or_syntax() {
        let texts = [
            "Use the linter on all of it",
            "Exports are slow",
            "CSV exports quote fields",
            "Migração é lenta",
        ];
        let found = |request| bearing_on(request, texts.map(String::from)).unwrap();
        assert_eq!(found("Add a CSV export to all of the pages"), [2, 1]);
        assert_eq!(found("corrigir a migracao"), [3]);
        assert!(found("use the \" * NEAR( text: -- AND").is_empty() && found("").is_empty());
    }
}
