//! Discord: the contract, and what is particular to it.

mod client;
mod guilds;
mod sessions;

use clawtrail_replay_tests::fakes::platforms::discord::FakeDiscord;

type Bot = super::bot::Bot<FakeDiscord>;

super::contract!(FakeDiscord);
