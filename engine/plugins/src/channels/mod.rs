mod markup;
mod telegram;
mod webhook;
mod whatsapp;
mod wire;

pub use telegram::{TelegramChat, TelegramChatType};
pub use webhook::Webhook;
pub use whatsapp::WhatsApp;
