//! `ork setup`, by flags or by menu.

use serde_json::json;
use strum::IntoEnumIterator;

use super::{
    Done, Shell,
    out::{Ink, Out, table},
};
use crate::{
    app::{
        App,
        setup::{Offer, Role},
    },
    config::Manifest,
    model::*,
};

#[derive(clap::Args)]
pub struct Setup {
    /// Only for this mode
    #[arg(long, alias = "modo")]
    mode: Option<String>,
    /// Only for this block: goal, plan or build
    #[arg(long)]
    block: Option<String>,
    #[command(flatten)]
    runtime: super::run::RuntimeFlags,
    /// The command that starts an acp or command agent
    #[arg(long)]
    command: Option<String>,
    /// What takes over when every account is spent
    #[arg(long, value_name = "RUNTIME[:MODEL]", value_parser = runtime_and_model)]
    fallback: Option<RuntimeChoice>,
    /// What reviews the work, in every mode
    #[arg(long, value_name = "RUNTIME[:MODEL]", value_parser = runtime_and_model)]
    reviewer: Option<RuntimeChoice>,
    /// Change nothing: show what each block runs on, and the models on offer
    #[arg(long, conflicts_with_all = ["runtime", "model", "effort", "command", "fallback", "reviewer"])]
    show: bool,
}

fn runtime_and_model(typed: &str) -> Result<RuntimeChoice, String> {
    let (name, model) =
        typed.split_once(':').map_or((typed, None), |(name, model)| (name, Some(model.to_owned())));
    let name = name.parse().map_err(|_| "write it as in codex, or claude:opus")?;
    Ok(RuntimeChoice { name: Some(name), model, ..RuntimeChoice::default() })
}

fn described(choice: &RuntimeChoice) -> String {
    let parts = [
        Some(choice.runtime().to_string()),
        choice.model.clone(),
        choice.effort.map(|effort| effort.to_string()),
    ];
    let own = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
    choice.fallback.as_deref().map_or(own.clone(), |fallback| format!("{own}, then {}", described(fallback)))
}

fn label(role: &Role) -> String {
    match role {
        Role::Default => "default".to_owned(),
        Role::Reviewer => "reviewer".to_owned(),
        Role::Block { mode, block } => format!("{mode} {block}"),
    }
}

impl Setup {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let app = shell.app()?;
        let roles = Role::named(&app.library(), self.mode.as_deref(), self.block.as_deref())?;
        let given = RuntimeChoice {
            command: self.command,
            fallback: self.fallback.map(Box::new),
            ..self.runtime.into()
        };
        let is_given = given != RuntimeChoice::default();
        let mut choices: Vec<_> =
            roles.iter().filter(|_| is_given).map(|role| (role.clone(), given.clone())).collect();
        choices.extend(self.reviewer.map(|reviewer| (Role::Reviewer, reviewer)));

        let offers = if choices.is_empty() { app.offers()? } else { Vec::new() };
        if choices.is_empty() && !self.show && shell.out.is_interactive() {
            choices = Menu { out: shell.out, offers: &offers }.run(&app, roles)?;
        }
        if !choices.is_empty() {
            app.choose(&choices)?;
        }

        let line_up = app.line_up()?;
        let mut rows: Vec<_> =
            line_up.iter().map(|(role, choice)| vec![Ink::Bold.on(label(role)), described(choice)]).collect();
        rows.extend(offers.iter().filter(|_| choices.is_empty()).map(|offer| {
            vec![Ink::Dim.on(format!("{} offers", offer.runtime)), Ink::Dim.on(offer.models.join(", "))]
        }));
        let entries: Vec<_> =
            line_up.iter().map(|(role, choice)| json!({"for": label(role), "runtime": choice})).collect();
        Ok(Done::new(json!({"blocks": entries, "offers": offers}), table(&rows)).hint(
            match choices.is_empty() {
                true => "to change one: ork setup --mode classic --block plan --model opus".to_owned(),
                false => format!(
                    "it counts once it is committed: git add {0} && git commit -m \"Choose the agents\" {0}",
                    Manifest::FILE
                ),
            },
        ))
    }
}

struct Menu<'a> {
    out: Out,
    offers: &'a [Offer],
}

impl Menu<'_> {
    fn run(&self, app: &App, roles: Vec<Role>) -> Result<Vec<(Role, RuntimeChoice)>> {
        if self.offers.is_empty() {
            return Err(Fault::new(Reason::RuntimeUnavailable, "no runtime is installed and logged in")
                .next("see what is missing: ork doctor"));
        }
        let line_up = app.line_up()?;
        let mut choices = Vec::new();
        for role in &roles {
            choices.push(self.choose(role, &line_up)?);
        }
        let author = choices[0].1.runtime();
        let others: Vec<_> = self
            .offers
            .iter()
            .map(|offer| offer.runtime)
            .filter(|name| *name != author && *name != RuntimeName::Command)
            .collect();
        if let Some(&name) =
            self.pick(&format!("Have another runtime review the work of {author}?"), &others, "no")?
        {
            choices.push((Role::Reviewer, RuntimeChoice { name: Some(name), ..RuntimeChoice::default() }));
        }
        let blocks: Vec<_> = line_up
            .iter()
            .filter(|(role, _)| roles == [Role::Default] && matches!(role, Role::Block { .. }))
            .collect();
        let labels: Vec<_> = blocks.iter().map(|(role, _)| label(role)).collect();
        while let Some(picked) = self.pick("Give one block a choice of its own?", &labels, "done")? {
            for (role, _) in blocks.iter().filter(|(role, _)| label(role) == *picked) {
                choices.push(self.choose(role, &line_up)?);
            }
        }
        Ok(choices)
    }

    fn choose(&self, role: &Role, line_up: &[(Role, RuntimeChoice)]) -> Result<(Role, RuntimeChoice)> {
        let now =
            line_up.iter().find(|(other, _)| other == role).map_or_default(|(_, choice)| choice.clone());
        self.out.note(&format!("\n{} is now {}", Ink::Bold.on(label(role)), described(&now)));
        let names: Vec<_> = self.offers.iter().map(|offer| offer.runtime).collect();
        let name = self.pick("Runtime", &names, "keep")?.copied().unwrap_or(now.runtime());
        let models =
            self.offers.iter().find(|offer| offer.runtime == name).map_or(&[][..], |offer| &offer.models);
        let model = self.pick("Model", models, "keep")?.cloned();
        let effort = self.pick("Effort", &Effort::iter().collect::<Vec<_>>(), "keep")?.copied();
        let others: Vec<_> = names.into_iter().filter(|other| *other != name).collect();
        let fallback = self.pick("Fallback, for when every account is spent", &others, "keep")?;
        let fallback =
            fallback.map(|name| Box::new(RuntimeChoice { name: Some(*name), ..RuntimeChoice::default() }));
        Ok((role.clone(), RuntimeChoice { name: Some(name), model, effort, fallback, command: None }))
    }

    /// One of the items, by its number or its name. Enter, or an empty list, picks none.
    fn pick<'a, T: std::fmt::Display>(
        &self,
        question: &str,
        items: &'a [T],
        otherwise: &str,
    ) -> Result<Option<&'a T>> {
        let listed: String =
            (1..).zip(items).map(|(number, item)| format!("  {} {item}", Ink::Accent.on(number))).collect();
        while !items.is_empty() {
            self.out
                .prompt(&format!("{question}\n{listed}  {} ", Ink::Dim.on(format!("(Enter: {otherwise})"))));
            let mut typed = String::new();
            std::io::stdin().read_line(&mut typed).doing("read your choice")?;
            let typed = typed.trim();
            let is_it = |(number, item): &(usize, &T)| {
                typed == number.to_string() || typed.eq_ignore_ascii_case(&item.to_string())
            };
            match (1..).zip(items).find(is_it) {
                None if !typed.is_empty() => self.out.note(&format!("`{typed}` is not in the list")),
                found => return Ok(found.map(|(_, item)| item)),
            }
        }
        Ok(None)
    }
}
