//! `clawtrail chat`

use std::io::{self, IsTerminal};

use clawtrail_schemas::rpc::TurnReply;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::context::{Context, GatewayArg};
use super::conversation::{Conversation, News};
use super::report::approvals;
use super::{Verdict, reply, terminal};
use crate::Error;

const PROMPT: &str = "> ";

#[derive(clap::Args)]
#[command(after_help = "Each line is a message. Ctrl-D leaves once all is answered.")]
pub(super) struct Args {
    /// A session key, or a short name for one [default: the main session]
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    #[command(flatten)]
    gateway: GatewayArg,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let mut conversation =
        Conversation::open(context.endpoint(&args.gateway), args.session).await?;
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let mut screen = Screen::new();
    let mut has_input = true;
    while has_input || !conversation.is_settled() {
        // The user may go on talking while subagents are out, and answer a request for approval.
        let may_type = has_input && conversation.is_users_turn();
        if may_type {
            screen.prompt()?;
        }
        tokio::select! {
            line = lines.next_line(), if may_type => match line? {
                Some(line) => {
                    screen.is_prompting = false;
                    let line = line.trim_start_matches('\u{feff}').trim();
                    if !line.is_empty() && let Err(error) = conversation.say(line.to_owned(), None) {
                        screen.remark(&error.to_string())?;
                    }
                }
                None => has_input = false,
            },
            news = conversation.next(), if !conversation.is_settled() => screen.show(news?)?,
        }
    }
    screen.clear_prompt()?;
    Ok(Verdict::Yes)
}

struct Screen {
    is_interactive: bool,
    is_prompting: bool,
    /// What has been shown of the reply in progress.
    streamed: String,
}

impl Screen {
    fn new() -> Self {
        let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
        Self { is_interactive, is_prompting: false, streamed: String::new() }
    }

    fn prompt(&mut self) -> io::Result<()> {
        if self.is_interactive && !self.is_prompting && self.streamed.is_empty() {
            self.is_prompting = true;
            terminal::show(PROMPT)?;
        }
        Ok(())
    }

    fn clear_prompt(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_prompting) {
            io::Write::write_all(&mut io::stdout(), terminal::CLEAR_LINE.as_bytes())?;
            terminal::show("")?;
        }
        Ok(())
    }

    fn show(&mut self, news: News) -> io::Result<()> {
        match news {
            // A pipe gets whole replies only, since tokens from a failed attempt cannot be taken back.
            News::Tokens(_) if !self.is_interactive => Ok(()),
            News::Tokens(tokens) => {
                self.clear_prompt()?;
                self.streamed.push_str(&tokens);
                terminal::show(&tokens)
            }
            News::Reply(reply) => self.finish(&reply),
            News::Rejoined => self.disown_streamed(),
            News::Tool(name) => self.remark(&format!("using {name}")),
            News::Approval(id, preview) => {
                self.end_line()?;
                terminal::remark(&approvals::question(&id, &preview));
                terminal::remark(&format!("Type /approve {id}, or add allow-always or deny."));
                Ok(())
            }
            // Whether anything else can be tried is not yet known.
            News::Retrying => {
                self.disown_streamed()?;
                self.remark("a model call failed")
            }
            News::Refused(error) => self.remark(&error.to_string()),
            News::Disconnected => {
                self.disown_streamed()?;
                self.remark("lost the gateway; waiting for it to come back")
            }
        }
    }

    fn finish(&mut self, reply: &TurnReply) -> io::Result<()> {
        if !reply.text.starts_with(&self.streamed) {
            self.disown_streamed()?;
        }
        if let Some(why) = reply::why_unanswered(reply) {
            return self.remark(why);
        }
        self.clear_prompt()?;
        let shown = std::mem::take(&mut self.streamed);
        terminal::say(reply.text.strip_prefix(&shown).unwrap_or(&reply.text))
    }

    /// What is on the screen cannot be taken back, and must not pass for the answer.
    fn disown_streamed(&mut self) -> io::Result<()> {
        if self.streamed.is_empty() {
            return Ok(());
        }
        self.remark("the text above is unfinished, and is not the answer")
    }

    fn remark(&mut self, text: &str) -> io::Result<()> {
        self.end_line()?;
        terminal::remark(&format!("({text})"));
        Ok(())
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.clear_prompt()?;
        if std::mem::take(&mut self.streamed).is_empty() { Ok(()) } else { terminal::say("") }
    }
}
