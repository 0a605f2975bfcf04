//! Keeping the secrets that the gateway knows out of what plugins report.

mod known;

use aho_corasick::{AhoCorasick, MatchKind};
use clawtrail_schemas::config::REDACTED;

pub(crate) use self::known::{KnownSecrets, may_name_a_secret};

pub(crate) struct Scrubber {
    known: KnownSecrets,
    finder: AhoCorasick,
}

impl Scrubber {
    pub fn new(known: KnownSecrets) -> Self {
        let finder =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(known.texts());
        Self {
            finder: finder.expect("the files that hold secrets are far too small to fail"),
            known,
        }
    }

    /// Nothing is forgotten: a replaced key may still work, and calls in flight still use it.
    #[must_use]
    pub fn with(&self, mut more: KnownSecrets) -> Self {
        more.extend(&self.known);
        Self::new(more)
    }

    pub fn scrub(&self, text: String) -> String {
        let (mut scrubbed, mut copied) = (String::new(), 0);
        for found in self.finder.find_iter(&text) {
            scrubbed.extend([&text[copied..found.start()], REDACTED]);
            copied = found.end();
        }
        if copied == 0 { text } else { scrubbed + &text[copied..] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::LoadedConfig;

    const CONFIG: &str = r#"{
      env: { vars: { SPARE_API_KEY: "spare-key-0001", TZ: "Europe/Lisbon" } },
      agents: { defaults: {
        model: "local/small",
        sandbox: { docker: { env: { GH_TOKEN: "sandbox-0002", LANG: "en_GB.UTF-8" } } },
      } },
      models: { providers: {
        local: {
          baseUrl: "http://models.example/${PATH_TOKEN}/deployments?key=query-0003&v=2024-01-01",
          apiKey: "not-needed",
          headers: {
            Authorization: "Bearer header-0004", Accept: "application/json",
            "X-Odd": "A1b2C3d4E5f6G7h8i9", "X-Vault": { source: "env", id: "PLAIN" },
          },
        },
      } },
      session: { identityLinks: { mickey: ["telegram:900000021"] } },
      channels: { slack: {
        botToken: "xoxb-0005", signingSecret: 1234567890, tokenFile: "/run/slack.txt",
        accounts: { a: { proxy: "http://someone:p%40ss-0006@proxy.example", appToken: "x" } },
      } },
      tools: { web: { search: { apiKey: "ignored-0007" } } },
    }"#;

    fn scrubber() -> Scrubber {
        let variable = |name: &str| match name {
            "PATH_TOKEN" => Some("path-0008".to_owned()),
            "PLAIN" => Some("vault-0009".to_owned()),
            "OPENAI_API_KEY" => Some("preset-0010".to_owned()),
            _ => None,
        };
        let mut known = LoadedConfig::parse(CONFIG, variable).unwrap().secrets;
        known.add_from_url("postgres://clawtrail_writer@db.example/log?password=database-0011");
        known.add_from_url("postgres://postgres:postgres@db.example/log");
        known.add_from_url("nats://stream-0012@127.0.0.1:4222");
        Scrubber::new(known)
    }

    #[test]
    fn a_secret_is_found_however_it_was_written() {
        let scrubber = scrubber().with(KnownSecrets::default());
        let secrets = "spare-key-0001 sandbox-0002 query-0003 header-0004 xoxb-0005 p%40ss-0006 \
                       p@ss-0006 ignored-0007 path-0008 vault-0009 preset-0010 database-0011 \
                       stream-0012 A1b2C3d4E5f6G7h8i9 1234567890 postgres:postgres";
        for secret in secrets.split(' ') {
            assert_eq!(scrubber.scrub(format!("é{secret}é")), "é[redacted]é", "{secret}");
        }
    }

    #[test]
    fn what_is_short_or_no_secret_is_left_alone() {
        let ordinary = "x not-needed postgres Europe/Lisbon en_GB.UTF-8 application/json Bearer \
                        http://models.example deployments 2024-01-01 /run/slack.txt someone \
                        telegram:900000021 clawtrail_writer local/small ${PATH_TOKEN}";
        assert_eq!(scrubber().scrub(ordinary.to_owned()), ordinary);
    }
}
