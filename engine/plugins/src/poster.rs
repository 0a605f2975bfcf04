//! Posting a job's result to its webhook, which must be on the public internet unless the config says.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::config::{Cron, PrivateHosts, Secret};
use clawtrail_sdk::schemas::step::{SendError, Sent};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Url, header};

use crate::http_client;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Poster {
    token: Option<Secret>,
    private_hosts: PrivateHosts,
    /// For any address, and for public ones. Most gateways never need either.
    clients: [OnceLock<Result<Client, SetupError>>; 2],
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the webhook is not on the public internet; list its host in cron.webhookSsrfPolicy.allowedHostnames"
)]
struct NotPublic;

impl Poster {
    pub fn new(config: &Cron) -> Self {
        let (token, private_hosts) =
            (config.webhook_token.clone(), config.webhook_ssrf_policy.clone());
        Self { token, private_hosts, clients: Default::default() }
    }

    pub async fn post(&self, url: &str, key: &str, body: &str) -> Result<Sent, SendError> {
        let url = Url::parse(url).map_err(|error| SendError::rejected(error.to_string()))?;
        let secrets = http_client::secrets_in(&url, &self.token);
        let request = self.client_for(&url)?.post(url).timeout(TIMEOUT).body(body.to_owned());
        let request = request.header(header::CONTENT_TYPE, "application/json");
        let request = self.token.iter().fold(request, |it, token| it.bearer_auth(token.expose()));
        match request.header("idempotency-key", key).send().await {
            Ok(response) => http_client::outcome_of_post(response, &secrets).await,
            Err(error) if http_client::causes(&error).any(|it| it.is::<NotPublic>()) => {
                Err(SendError::rejected(NotPublic.to_string()))
            }
            Err(error) => Err(SendError::unavailable(http_client::describe(error))),
        }
    }

    fn client_for(&self, url: &Url) -> Result<&Client, SendError> {
        let host = bare(url.host_str().unwrap_or_default());
        let PrivateHosts { allowed_hostnames, dangerously_allow_private_network } =
            &self.private_hosts;
        let is_listed = allowed_hostnames.iter().any(|it| bare(it).eq_ignore_ascii_case(host));
        let client = if is_listed || *dangerously_allow_private_network {
            self.clients[0].get_or_init(http_client::patient_client)
        } else if host.parse().is_ok_and(|address| !is_public(address)) {
            return Err(SendError::rejected(NotPublic.to_string()));
        } else {
            // A proxy would look the name up itself.
            let guarded = || Client::builder().no_proxy().dns_resolver(Arc::new(PublicNames));
            self.clients[1].get_or_init(|| http_client::build(guarded()))
        };
        client.as_ref().map_err(|SetupError(problem)| SendError::unavailable(problem))
    }
}

fn bare(host: &str) -> &str {
    host.trim().trim_matches(['[', ']'])
}

/// What it finds is what is connected to, so a name cannot change between the check and the call.
struct PublicNames;

impl Resolve for PublicNames {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            match found.iter().all(|address| is_public(address.ip())) {
                true => Ok(Box::new(found.into_iter()) as Addrs),
                false => Err(NotPublic.into()),
            }
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_reserved = matches!(
                address.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_reserved
                || address.is_private()
                || address.is_loopback()
                || address.is_link_local())
        }
        // Global unicast, but for the two ranges that carry an IPv4 address inside.
        IpAddr::V6(address) => match address.segments() {
            [0x2002, ..] | [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_public_internet_is_public() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fc00::1 fe80::1";
        for address in private.split(' ') {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["93.184.215.14", "100.128.0.1", "172.32.0.1", "2606:2800::1"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
