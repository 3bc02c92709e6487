//! The action table. It feeds the hints, the help, the palette and `docs/reference/keys.md`.

use serde::Deserialize;
use strum::{Display, EnumIter, EnumMessage};

/// The doc line of each action is its entry in the help.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Display, EnumIter, EnumMessage)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    /// Start a new thread
    New,
    /// Answer the open questions of all projects
    Answer,
    /// Send a message to the thread's agent
    Message,
    /// Review the thread's diff
    Diff,
    /// Edit the goal or the plan that waits for approval
    Edit,
    /// Take over the agent's session, then hand it back
    TakeOver,
    /// Open a shell in the thread's workspace
    Shell,
    /// Pause the threads, or resume them
    Pause,
    /// Retry what stopped the threads
    Retry,
    /// Verify the threads again
    Verify,
    /// Verify and ship the threads, skipping pauses and review
    Ship,
    /// Drop the threads, or restore them
    Drop,
    /// Archive the threads, or bring them back
    Archive,
    /// Undo the last drop, archiving or choice
    Undo,
    /// Show or hide archived threads
    ShowArchived,
    /// Show the threads by column, or the list again
    Board,
    /// Show how threads have gone, by runtime, model and mode
    Stats,
    /// Show the roadmap and the other machines
    Roadmap,
    /// Show who holds what in the shared checkout
    Checkout,
    /// Merge the integration branch into the base
    Merge,
    /// Read again what is on screen
    Refresh,
    /// Switch to another project
    Projects,
    /// Try another theme
    Themes,
    /// Write orkastery.yaml for this project
    Init,
    /// Show the last error in full
    LastError,
    /// Run any action or ork command by name
    Palette,
    /// Go to the next pane, column or period
    NextPane,
    /// Go to the previous pane, column or period
    PreviousPane,
    /// Show the next tab, column or measure
    NextTab,
    /// Show the previous tab, column or measure
    PreviousTab,
    /// Show the live output
    ShowOutput,
    /// Show the diff
    ShowDiff,
    /// Show the request, goal and plan
    ShowPlan,
    /// Show the thread's ledger
    ShowLedger,
    /// Give the pane the whole screen, or take it back
    Zoom,
    /// Filter the threads as you type
    Filter,
    /// Mark the thread, to act on several at once
    Mark,
    /// Mark all listed threads, or none
    MarkAll,
    /// Search the text
    Search,
    /// Go to the next match
    NextMatch,
    /// Go to the previous match
    PreviousMatch,
    /// Fold or unfold the entry
    Fold,
    /// Copy the entry to the clipboard
    Copy,
    /// Follow new output, or stop following
    Follow,
    /// Go to the next file or section
    NextSection,
    /// Go to the previous file or section
    PreviousSection,
    /// Comment on the line, or change the comment
    Comment,
    /// Send the comments to the agent as a GO-FIX
    SendComments,
    /// Choose option a and go on
    ChooseA,
    /// Choose option b and go on
    ChooseB,
    /// Choose option c and go on
    ChooseC,
    /// Choose option d and go on
    ChooseD,
    /// Answer in your own words
    Write,
    /// Show the question's details
    Details,
    /// Leave the question for later
    Skip,
    /// Go ahead
    Confirm,
    /// Send the text, or take the selected entry
    Submit,
    /// Start a new line
    Newline,
    /// Complete a #tag, or go to the next mode
    Complete,
    /// Choose the request's workflow
    Workflow,
    /// Choose the request's squad
    Squad,
    /// Work in your own checkout, or in a workspace
    Shared,
    /// Attach an image or another file
    Attach,
    /// Write the text in $EDITOR
    Editor,
    /// Move down
    Down,
    /// Move up
    Up,
    /// Move a page down
    PageDown,
    /// Move a page up
    PageUp,
    /// Go to the start
    Top,
    /// Go to the end
    Bottom,
    /// Go in; start a roadmap item; in the batch, take the recommendation, then send
    Open,
    /// Back out one level
    Back,
    /// List the keys that work here
    Help,
    /// Suspend ork, as Ctrl-Z does
    Suspend,
    /// Quit; the threads go on
    Quit,
    /// Frees a key in a keymap
    None,
}

/// A section of a keymap file. The doc line says where its keys work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumIter, EnumMessage)]
#[strum(serialize_all = "lowercase")]
pub enum Section {
    /// Wherever no text is being typed.
    Everywhere,
    /// In every pane of the main screen.
    Home,
    /// In the list of threads.
    Threads,
    /// In output, diffs, plans, the ledger, claims and details.
    Viewer,
    /// In a thread's diff.
    Diff,
    /// While a search is on.
    Search,
    /// In the batch of questions.
    Batch,
    /// When asked to confirm.
    Confirm,
    /// While typing.
    Input,
}

impl Section {
    /// The actions that belong to this section.
    pub fn actions(self) -> &'static [Action] {
        use Action::*;
        match self {
            Self::Everywhere => &[Down, Up, PageDown, PageUp, Top, Bottom, Open, Back, Help, Suspend, Quit],
            Self::Home => &[
                New,
                Answer,
                Message,
                Diff,
                Edit,
                TakeOver,
                Shell,
                Pause,
                Retry,
                Verify,
                Ship,
                Drop,
                Archive,
                Undo,
                ShowArchived,
                Board,
                Stats,
                Roadmap,
                Checkout,
                Merge,
                Refresh,
                Projects,
                Themes,
                Init,
                LastError,
                Palette,
                NextPane,
                PreviousPane,
                NextTab,
                PreviousTab,
                ShowOutput,
                ShowDiff,
                ShowPlan,
                ShowLedger,
                Zoom,
            ],
            Self::Threads => &[Filter, Mark, MarkAll],
            Self::Viewer => &[Search, Fold, Copy, Follow, NextSection, PreviousSection],
            Self::Diff => &[Comment, SendComments],
            Self::Search => &[NextMatch, PreviousMatch],
            Self::Batch => &[ChooseA, ChooseB, ChooseC, ChooseD, Write, Details, Diff, Undo, Skip],
            Self::Confirm => &[Confirm],
            Self::Input => &[
                Submit, Newline, Complete, Workflow, Squad, Shared, Attach, Editor, Up, Down, PageUp,
                PageDown, Back, Suspend,
            ],
        }
    }

    /// The sections whose keys work where this one's do, the strongest first.
    pub fn stack(self) -> &'static [Self] {
        use Section::*;
        match self {
            Everywhere => &[Everywhere],
            Home => &[Home, Everywhere],
            Threads => &[Threads, Home, Everywhere],
            Viewer => &[Viewer, Home, Everywhere],
            Diff => &[Diff, Viewer, Home, Everywhere],
            Search => &[Search, Diff, Viewer, Home, Everywhere],
            Batch => &[Batch, Everywhere],
            Confirm => &[Confirm, Everywhere],
            Input => &[Input],
        }
    }
}

impl Action {
    pub fn description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}
