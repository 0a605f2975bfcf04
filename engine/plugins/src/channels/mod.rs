mod cache;
mod discord;
mod markup;
mod slack;
mod telegram;
mod webhook;
mod whatsapp;
mod wire;

pub use discord::Discord;
pub use slack::Slack;
pub use telegram::{Telegram, TelegramChat, TelegramChatType};
pub use webhook::Webhook;
pub use whatsapp::WhatsApp;
