//! The bindings, indexed so that a message is compared only with those that could fit it.

use clawtrail_schemas::config::{BindingKind, BindingMatch, Config, Ownership};
use clawtrail_schemas::events::{DefaultBy, MatchedBy};
use clawtrail_schemas::{AccountId, AgentId, ChannelId, ExternalId, Pattern, Peer, PeerKind};
use foldhash::HashMap;
use serde::Serialize;

use super::Request;
use super::identity::{Links, Owners};

#[derive(Debug, Clone)]
pub(crate) struct Table {
    channels: HashMap<ChannelId, ChannelTable>,
    /// Each binding's account; `None` is all of them.
    accounts: Vec<Option<AccountId>>,
    pub default_agent: Option<(AgentId, DefaultBy)>,
    /// Several agents, one of them marked as the default.
    pub(super) implies_binding: bool,
    default_accounts: HashMap<ChannelId, AccountId>,
    pub(super) links: Links,
    pub(super) owners: Owners,
}

#[derive(Debug, Default, Clone)]
struct ChannelTable {
    /// By tier, then by the id that the tier looks at. Each list is in the config's order.
    tiers: [HashMap<String, Vec<usize>>; TIERS.len()],
    pinned: HashMap<String, Vec<usize>>,
}

/// Bindings of the tier `ParentPeer` are those of `Peer`, tested against another peer.
const TIERS: [MatchedBy; 7] = [
    MatchedBy::Peer,
    MatchedBy::AnyPeer,
    MatchedBy::GuildAndRoles,
    MatchedBy::Guild,
    MatchedBy::Team,
    MatchedBy::Account,
    MatchedBy::Channel,
];

/// A way in which a binding does not fit a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Mismatch {
    Channel,
    AccountId,
    Peer,
    GuildId,
    TeamId,
    Roles,
}

impl Table {
    pub fn new(config: &Config) -> Self {
        let accounts: Vec<_> =
            config.bindings.iter().map(|binding| binding.matches.account()).collect();
        let mut channels = HashMap::<_, ChannelTable>::default();
        for (index, binding) in config.bindings.iter().enumerate() {
            let table = channels.entry(binding.matches.channel.clone()).or_default();
            let (tier, id) = tier_of(&binding.matches, accounts[index].as_ref());
            let lists = match binding.kind {
                BindingKind::Route => &mut table.tiers[slot(tier)],
                BindingKind::Acp if tier == MatchedBy::Peer => &mut table.pinned,
                BindingKind::Acp => continue,
            };
            lists.entry(id.to_owned()).or_default().push(index);
        }
        let (default_agent, links) = (default_agent(config), Links::new(config));
        let is_marked = matches!(default_agent, Some((_, DefaultBy::Marked)));
        let named = config.channels.keys().chain(channels.keys());
        let agent = default_agent.as_ref().map(|(agent, _)| agent);
        Self {
            default_accounts: named
                .filter_map(|id| Some((id.clone(), default_account(config, id, agent)?)))
                .collect(),
            implies_binding: is_marked && config.agents.entries.len() > 1,
            owners: links.owners(config),
            channels,
            accounts,
            default_agent,
            links,
        }
    }

    pub fn link_name(&self, channel: &ChannelId, id: &ExternalId, is_exact: bool) -> Option<&str> {
        self.links.find(channel, id.as_str(), is_exact).map(|link| link.name.as_str())
    }

    pub fn default_account(&self, channel: &ChannelId) -> AccountId {
        self.default_accounts.get(channel).cloned().unwrap_or(AccountId::DEFAULT)
    }

    /// The earliest binding that fits, in the highest tier that has one.
    pub(super) fn best(&self, config: &Config, request: Request) -> Option<(usize, MatchedBy)> {
        let table = self.channels.get(request.channel)?;
        let (peer, parent) = (request.peer, request.context.parent_peer.as_ref());
        let (guild, team) = (
            request.context.guild_id.as_ref().map(trimmed),
            request.context.team_id.as_ref().map(trimmed),
        );
        let lookups = [
            (MatchedBy::Peer, Some(trimmed(&peer.id))),
            (MatchedBy::ParentPeer, parent.map(|parent| trimmed(&parent.id))),
            (MatchedBy::AnyPeer, Some("")),
            (MatchedBy::GuildAndRoles, guild),
            (MatchedBy::Guild, guild),
            (MatchedBy::Team, team),
            (MatchedBy::Account, Some(request.account.as_str())),
            (MatchedBy::Channel, Some("")),
        ];
        lookups.into_iter().find_map(|(tier, id)| {
            let peer = parent.filter(|_| tier == MatchedBy::ParentPeer).unwrap_or(peer);
            Some((self.first_fit(config, table.tiers[slot(tier)].get(id?)?, request, peer)?, tier))
        })
    }

    /// The `acp` binding of this very conversation.
    pub(super) fn pinned(&self, config: &Config, request: Request) -> Option<usize> {
        let candidates =
            self.channels.get(request.channel)?.pinned.get(trimmed(&request.peer.id))?;
        self.first_fit(config, candidates, request, request.peer)
    }

    /// For every binding, by its place in the config, what keeps it from fitting.
    pub(super) fn mismatches(&self, config: &Config, request: Request) -> Vec<Vec<Mismatch>> {
        let of_binding = |index| {
            let peers =
                [Some(request.peer), request.context.parent_peer.as_ref()].into_iter().flatten();
            let each =
                peers.map(|peer| self.check(config, index, request, peer).collect::<Vec<_>>());
            each.min_by_key(Vec::len).unwrap_or_default()
        };
        (0..config.bindings.len()).map(of_binding).collect()
    }

    fn first_fit(
        &self,
        config: &Config,
        candidates: &[usize],
        request: Request,
        peer: &Peer,
    ) -> Option<usize> {
        candidates
            .iter()
            .copied()
            .find(|index| self.check(config, *index, request, peer).next().is_none())
    }

    fn check(
        &self,
        config: &Config,
        index: usize,
        request: Request,
        peer: &Peer,
    ) -> impl Iterator<Item = Mismatch> {
        let (wanted, context) = (&config.bindings[index].matches, request.context);
        let is_same = |wanted: &Option<Pattern>, given: &Option<ExternalId>| {
            set(wanted).is_none_or(|wanted| given.as_ref().map(trimmed) == Some(wanted))
        };
        let peer_fits = wanted.peer.as_ref().is_none_or(|wanted| {
            let id = wanted.id.as_str().trim();
            (wanted.kind == PeerKind::Direct) == (peer.kind == PeerKind::Direct)
                && (id == "*" || id == trimmed(&peer.id))
        });
        let has_role = wanted.roles.is_empty()
            || wanted.roles.iter().any(|role| context.member_role_ids.contains(role));
        let checks = [
            (Mismatch::Channel, wanted.channel == *request.channel),
            (
                Mismatch::AccountId,
                self.accounts[index].as_ref().is_none_or(|account| account == request.account),
            ),
            (Mismatch::Peer, peer_fits),
            (Mismatch::GuildId, is_same(&wanted.guild_id, &context.guild_id)),
            (Mismatch::TeamId, is_same(&wanted.team_id, &context.team_id)),
            (Mismatch::Roles, has_role),
        ];
        checks.into_iter().filter(|(_, fits)| !fits).map(|(mismatch, _)| mismatch)
    }
}

fn slot(tier: MatchedBy) -> usize {
    TIERS.iter().position(|listed| *listed == tier).unwrap_or(0)
}

/// A binding's tier, and the id that it is found by there.
fn tier_of<'a>(wanted: &'a BindingMatch, account: Option<&'a AccountId>) -> (MatchedBy, &'a str) {
    let peer = wanted.peer.as_ref().map(|peer| peer.id.as_str().trim());
    match (peer, set(&wanted.guild_id), set(&wanted.team_id), account) {
        (Some("*"), ..) => (MatchedBy::AnyPeer, ""),
        (Some(peer), ..) => (MatchedBy::Peer, peer),
        (_, Some(guild), ..) if wanted.roles.is_empty() => (MatchedBy::Guild, guild),
        (_, Some(guild), ..) => (MatchedBy::GuildAndRoles, guild),
        (_, _, Some(team), _) => (MatchedBy::Team, team),
        (.., Some(account)) => (MatchedBy::Account, account.as_str()),
        _ => (MatchedBy::Channel, ""),
    }
}

fn set(pattern: &Option<Pattern>) -> Option<&str> {
    pattern.as_ref().map(|pattern| pattern.as_str().trim()).filter(|text| !text.is_empty())
}

fn trimmed(id: &ExternalId) -> &str {
    id.as_str().trim()
}

pub fn default_agent(config: &Config) -> Option<(AgentId, DefaultBy)> {
    let agents = &config.agents;
    let marked = agents
        .entries
        .iter()
        .find(|(_, entry)| entry.default)
        .map(|(id, _)| (id.clone(), DefaultBy::Marked));
    let system = agents
        .defaults
        .system_agent
        .agent_id
        .clone()
        .filter(|_| agents.ownership == Some(Ownership::Explicit));
    let sole = agents.roster().next().filter(|_| agents.entries.len() <= 1);
    marked
        .or(system.map(|id| (id, DefaultBy::SystemAgent)))
        .or(sole.map(|id| (id, DefaultBy::SoleAgent)))
}

pub fn default_account(
    config: &Config,
    channel: &ChannelId,
    default_agent: Option<&AgentId>,
) -> Option<AccountId> {
    let bindings_count = config.agents.ownership.is_none() || config.agents.entries.len() <= 1;
    let of_default_agent = config.bindings.iter().filter(|binding| {
        let is_plain = binding.kind == BindingKind::Route && binding.matches.channel == *channel;
        bindings_count
            && is_plain
            && Some(&binding.agent_id) == default_agent
            && set(&binding.matches.account_id).is_some()
    });
    let bound = of_default_agent.filter_map(|binding| binding.matches.account()).next();
    bound.or_else(|| {
        let channel = config.channels.get(channel)?;
        let listed = channel
            .accounts
            .get_key_value(&AccountId::DEFAULT)
            .or(channel.accounts.first_key_value());
        channel.default_account.clone().or(listed.map(|(account, _)| account.clone()))
    })
}
