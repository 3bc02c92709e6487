//! The question about a change in the shared checkout that ork could credit to nobody.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Ask, Doubt, DoubtOption, Effect, Thread, asks, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unclaimed {
    pub number: u32,
    /// Its lines, as in `src/a.rs:10-14`.
    pub places: Vec<String>,
    /// The names of those who may have made it.
    pub suspects: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sharing {
    /// The changes that may be this thread's, and that keep it from being published.
    pub unclaimed: Vec<Unclaimed>,
    /// Whether the owner said that the change with each number is this thread's.
    pub answers: BTreeMap<u32, bool>,
}

impl Sharing {
    pub(super) fn asks<'a>(&'a self, thread: &'a Thread) -> impl Iterator<Item = Ask> + 'a {
        let open = self.unclaimed.iter().filter(|change| !self.answers.contains_key(&change.number));
        open.map(|change| ask(thread, change))
    }
}

fn ask(thread: &Thread, Unclaimed { number, places, suspects }: &Unclaimed) -> Ask {
    let option =
        |label: &str, consequence: &str| DoubtOption { label: label.into(), consequence: consequence.into() };
    let doubt = Doubt {
        title: "Whose change is this?".into(),
        text: format!("Did {} change {}?", thread.name(), text::line(&places.join(", "), 120)),
        options: vec![
            option("Yes", "the lines go into its branch"),
            option("No", "the lines stay in the checkout, and out of its branch"),
        ],
        recommended: "a".into(),
        why: "one of its commands was running; look first if you saved that file yourself".into(),
    };
    let mut ask = asks::doubt(thread, &doubt);
    for (choice, ours) in ask.options.iter_mut().zip([true, false]) {
        choice.effect = Effect::Credit { change: *number, ours };
    }
    let (suspects, places) = (suspects.join(" or "), places.join("\n"));
    let details = format!("It was {suspects}.\n\n{places}\n\nSee the lines: ork checkout blame FILE");
    Ask { details: text::plain(&details).into_owned(), ..ask }
}
