//! Hosts, addresses, mailboxes and URLs.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::token::is_numbered_name;
use crate::identifiers::letters::{
    has_digit, has_letter, has_upper_case, is_alphabetic, is_hex, is_number,
};
use crate::identifiers::vocabulary::{DOMAINS, EXTENSIONS, WORDLIKE_DOMAINS, has_in_any_case};

pub fn is_url(word: &str) -> bool {
    word.split_once(':').is_some_and(|(scheme, rest)| {
        has_letter(scheme) && rest.strip_prefix("//").is_some_and(|rest| !rest.is_empty())
    })
}

/// `example.com/docs`, `10.0.0.0/24` or `git@example.com:team/site.git`
pub fn is_remote_path(word: &str) -> bool {
    let Some((place, _)) = word.split_once('/') else { return false };
    let host = place.split_once(':').map_or(place, |(host, _)| host);
    let is_network = || place.ends_with("::") && is_ipv6(place);
    is_host(host) || is_mailbox(host) || is_address(place) || is_network()
}

/// An e-mail address, or a login such as `root@10.0.0.1:2222`.
pub fn is_mailbox(word: &str) -> bool {
    let Some((user, host)) = word.split_once('@') else { return false };
    let has_domain = || {
        let ending = host.rsplit_once('.').map(|(_, ending)| ending);
        ending.is_some_and(|ending| ending.len() >= 2 && is_alphabetic(ending)) && has_labels(host)
    };
    !user.is_empty()
        && !user.contains(':')
        && (has_domain() || is_host(host) || is_numbered_name(host) || is_address(host))
}

/// A dotted name, or an IPv4 address.
pub fn is_host(word: &str) -> bool {
    let Some((name, ending)) = word.rsplit_once('.') else { return false };
    if is_number(ending) {
        return word.parse::<Ipv4Addr>().is_ok();
    }
    if name.len() < 2 && ending != "com" {
        return false;
    }
    let is_unlike_prose = || name.contains('-') || name.starts_with("www.");
    let has_domain = has_in_any_case(&DOMAINS, ending)
        || (WORDLIKE_DOMAINS.contains(ending) && is_unlike_prose());
    let is_private = || {
        let is_word = ending.len() >= 2 && is_alphabetic(ending) && !has_upper_case(word);
        is_word && name.contains('-') && has_digit(name) && has_letter(name)
    };
    (has_domain || is_private()) && has_labels(word)
}

/// What has a colon in it: a host with its port, or an IPv6 or hardware address.
pub fn is_address(word: &str) -> bool {
    let is_hardware = || word.len() == 17 && word.split(':').all(|b| b.len() == 2 && is_hex(b));
    without_port(word).is_some() || is_ipv6(word) || is_hardware()
}

/// The host of `host:port`.
pub fn without_port(word: &str) -> Option<&str> {
    let (host, port) = word.rsplit_once(':').filter(|(_, port)| is_number(port))?;
    let port: u16 = port.parse().ok()?;
    if let Some(inner) = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        return is_ipv6(inner).then_some(inner);
    }
    let is_named = || has_labels(host) && has_letter(host) && !has_upper_case(host);
    // `main.rs:1234` is a line in a file.
    let is_file = || host.rsplit_once('.').is_some_and(|(_, ending)| EXTENSIONS.contains(ending));
    let is_certain = host == "localhost" || is_host(host) || is_numbered_name(host);
    (is_certain || (is_likely_port(port) && is_named() && !is_file())).then_some(host)
}

/// After a bare word, a year or a round number is a value: `since:2019`, `timeout:5000`.
fn is_likely_port(port: u16) -> bool {
    matches!(port, 443 | 8000) || (port > 2100 && !port.is_multiple_of(100))
}

fn is_ipv6(word: &str) -> bool {
    let address = word.split_once('%').map_or(word, |(address, _zone)| address);
    // `f64::E` and `1::2` parse too.
    let has_full_group = || address.split(':').any(|group| group.len() == 4);
    address == "::1"
        || (has_digit(address) && has_full_group() && address.parse::<Ipv6Addr>().is_ok())
}

fn has_labels(host: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    host.split('.').all(|label| !label.is_empty() && label.bytes().all(is_plain))
}
