mod discord;
mod markup;
mod slack;
mod telegram;
mod webhook;
mod whatsapp;
mod wire;

pub use slack::Slack;
pub use telegram::{Telegram, TelegramChat, TelegramChatType};
pub use discord::Discord;
pub use telegram::{TelegramChat, TelegramChatType};
pub use webhook::Webhook;
pub use whatsapp::WhatsApp;
