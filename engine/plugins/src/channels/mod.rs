mod telegram;
mod webhook;

pub use telegram::{TelegramChat, TelegramChatType};
pub use webhook::Webhook;
