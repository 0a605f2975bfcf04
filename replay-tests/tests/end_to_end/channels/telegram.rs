//! Telegram: the contract in both of its modes, and what is particular to it.

mod accounts;
mod chats;
mod grammy;
mod receiving;

mod polling {
    crate::channels::contract!(clawtrail_replay_tests::fakes::platforms::telegram::PolledTelegram);
}

mod webhook {
    crate::channels::contract!(clawtrail_replay_tests::fakes::platforms::telegram::HookedTelegram);
}
