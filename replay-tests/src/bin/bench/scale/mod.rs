//! Each feature, through each interface, at three sizes of one input.

mod grid;
mod inputs;
mod readers;
mod stand;

use std::process::ExitCode;

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Input {
    /// 1 to 100,000 of them in the log
    Sessions,
    /// 10 to 10,000 in one session, with no compaction
    Messages,
    /// 100 to 200,000 in a message and its reply
    Bytes,
    /// 1 to 10,000 in the config
    Bindings,
    /// 2 to 250 subagents, in a chain and side by side
    Subagents,
}

pub async fn run(chosen: &[Input]) -> ExitCode {
    let mut is_in_proportion = true;
    for input in if chosen.is_empty() { Input::value_variants() } else { chosen } {
        let grid = match input {
            Input::Sessions => inputs::sessions().await,
            Input::Messages => inputs::messages().await,
            Input::Bytes => inputs::bytes().await,
            Input::Bindings => inputs::bindings().await,
            Input::Subagents => inputs::subagents().await,
        };
        println!("{grid}");
        is_in_proportion &= grid.is_in_proportion();
    }
    ExitCode::from(u8::from(!is_in_proportion))
}
