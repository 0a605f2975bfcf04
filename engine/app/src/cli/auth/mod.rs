//! `clawtrail auth`. No message repeats an argument that it does not know, which may be a key.

mod add;
mod key_input;
mod list;

use clawtrail_schemas::ProfileId;

use super::Verdict;
use super::context::Context;
use super::terminal::say;
use crate::Error;
use crate::config::spelling;
use crate::key_store::StoredKeys;

#[derive(clap::Args)]
#[command(after_help = "None of these needs a gateway. One that is running takes up the change.")]
pub(super) struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Store a key, which is read from standard input
    Add(add::Args),
    /// Show every profile and where its key comes from
    List {
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Forget a stored key
    Remove {
        /// As `auth list` shows it, such as groq:1
        id: ProfileId,
    },
}

pub(super) fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    match args.verb {
        Verb::Add(args) => add::run(context, &args)?,
        Verb::List { json } => list::run(context, json)?,
        Verb::Remove { id } => remove(context, &id)?,
    }
    Ok(Verdict::Yes)
}

fn remove(context: &Context, id: &ProfileId) -> Result<(), Error> {
    StoredKeys::update(&context.settings.state_dir, |stored| {
        if stored.profiles.shift_remove(id).is_some() {
            return Ok(());
        }
        let cure = if stored.profiles.is_empty() {
            "a key from a variable or the config is removed there".to_owned()
        } else {
            spelling::choose_from(id.as_str(), stored.profiles.keys().map(ProfileId::as_str))
        };
        Err(Error::Command(format!("no key is stored under that id, so none was removed; {cure}")))
    })?;
    Ok(say(format!("Removed {id}. The key itself works until you revoke it with its provider."))?)
}
