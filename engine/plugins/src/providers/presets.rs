//! The providers that a config may name without describing them.

#[derive(Debug, Clone, Copy)]
pub struct Preset {
    /// Where its key is usually kept.
    pub variable: &'static str,
    pub name: &'static str,
    /// It speaks `openai-completions`.
    pub base_url: &'static str,
    /// One to start with.
    pub model: &'static str,
}

/// In the order in which a starter config prefers them.
pub const PRESETS: [Preset; 6] = [
    Preset {
        variable: "ANTHROPIC_API_KEY",
        name: "anthropic",
        base_url: "https://api.anthropic.com/v1",
        model: "claude-sonnet-4-6",
    },
    Preset {
        variable: "OPENAI_API_KEY",
        name: "openai",
        base_url: "https://api.openai.com/v1",
        model: "gpt-5.4-mini",
    },
    Preset {
        variable: "OPENROUTER_API_KEY",
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        model: "openrouter/auto",
    },
    Preset {
        variable: "GEMINI_API_KEY",
        name: "google",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        model: "gemini-flash-latest",
    },
    Preset {
        variable: "GROQ_API_KEY",
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        model: "openai/gpt-oss-120b",
    },
    Preset {
        variable: "MISTRAL_API_KEY",
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        model: "mistral-small-latest",
    },
];
