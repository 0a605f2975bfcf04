//! Telegram, by long polling or by webhook.

mod chat;

pub use chat::{TelegramChat, TelegramChatType};
