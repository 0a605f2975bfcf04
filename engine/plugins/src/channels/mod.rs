mod markup;
mod telegram;
mod webhook;
mod wire;

pub use telegram::{TelegramChat, TelegramChatType};
pub use webhook::Webhook;
