//! `ork man`: one page with every command, made from their definitions.

use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};
use serde_json::json;

use crate::{
    cli::Done,
    model::{Doing, Result},
};

const EXITS: [(&str, &str); 6] = [
    ("0", "Done."),
    ("1", "Refused or failed, with a typed reason."),
    ("2", "Wrong usage or configuration."),
    ("3", "Busy: another process holds what it needs."),
    ("4", "Not in a project."),
    ("5", "Waiting for the owner."),
];

const FILES: [(&str, &str); 5] = [
    ("orkastery.yaml", "The project's manifest, at the repository's root."),
    (".git/ork", "The project's ledger, prompts and logs."),
    ("$XDG_CONFIG_HOME/ork", "Your settings, and the key that signs your answers."),
    ("$XDG_DATA_HOME/ork", "The threads' workspaces."),
    ("$XDG_STATE_HOME/ork", "Your known projects, account state and spending."),
];

pub fn page() -> Result<Done> {
    let mut ork = crate::cli::command();
    ork.build();
    let top = Man::new(ork.clone());
    let mut page = Vec::new();
    let parts = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ];
    parts.iter().try_for_each(|part| part(&top, &mut page)).doing("write the manual")?;
    page.extend(b".SH COMMANDS\n");
    ork.get_subcommands().try_for_each(|command| describe(command, &mut page)).doing("write the manual")?;
    for (title, entries) in [("EXIT STATUS", &EXITS[..]), ("FILES", &FILES)] {
        let mut roff = Roff::new();
        roff.control("SH", [title]);
        for (term, meaning) in entries {
            roff.control("TP", []).text([bold(*term)]).text([roman(*meaning)]);
        }
        page.extend(roff.to_roff().bytes());
    }
    let page = String::from_utf8_lossy(&page);
    Ok(Done::new(json!({"page": page}), page))
}

fn describe(command: &clap::Command, page: &mut Vec<u8>) -> std::io::Result<()> {
    if command.is_hide_set() {
        return Ok(());
    }
    if !command.is_subcommand_required_set() {
        // The options of every command are told once, at the top.
        let is_common = |arg: &clap::Arg| arg.is_global_set() || arg.get_id() == "help";
        let man =
            Man::new(command.clone().mut_args(|arg| if is_common(&arg) { arg.hide(true) } else { arg }));
        let mut own = Vec::new();
        for part in
            [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section]
        {
            part(&man, &mut own)?;
        }
        let mut roff = Roff::new();
        page.extend(
            Roff::new().control("SS", [command.get_bin_name().unwrap_or_default()]).to_roff().bytes(),
        );
        // Each part comes with a heading, and with a definition that the page already has.
        for line in String::from_utf8_lossy(&own).lines().filter(|line| !line.contains(".ds Aq")) {
            page.extend(if line.starts_with(".SH") { ".PP" } else { line }.bytes().chain(*b"\n"));
        }
        roff.control("PP", []).control("nf", []);
        roff.text([roman(command.get_after_help().map_or_default(ToString::to_string))]);
        page.extend(roff.control("fi", []).to_roff().bytes());
    }
    command.get_subcommands().try_for_each(|inner| describe(inner, page))
}
