//! The eight processes, and what can be done to each.

use std::net::SocketAddr;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::json;

use super::traffic::Traffic;
use crate::cluster::{Cable, Nats, Plug, Postgres, fresh_address};
use crate::{Site, until};

const RUNNER: [&str; 3] = ["runner", "--tools", "main"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Part {
    Gateway(usize),
    Runner(usize),
    Postgres,
    Nats(usize),
}

pub(super) const PARTS: [Part; 8] = {
    use Part::*;
    [Gateway(0), Gateway(1), Runner(0), Runner(1), Postgres, Nats(0), Nats(1), Nats(2)]
};

#[derive(Debug, Clone, Copy)]
pub(super) enum Fault {
    Kill,
    Freeze,
    Cut,
}

impl Fault {
    pub const ALL: [Self; 3] = [Self::Kill, Self::Freeze, Self::Cut];
}

impl Part {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Gateway(_) => "gateway",
            Self::Runner(_) => "runner",
            Self::Postgres => "Postgres",
            Self::Nats(_) => "NATS",
        }
    }
}

pub(super) struct Fleet {
    pub gateways: Vec<Site>,
    runners: Vec<Site>,
    postgres: Postgres,
    nats: Vec<Nats>,
    network: Network,
    workspace: tempfile::TempDir,
}

/// Every connection between two parts goes through a cable of their own.
#[derive(Default)]
struct Network {
    plugs: [Plug; PARTS.len()],
    cables: Vec<Cable>,
}

impl Network {
    fn plug(&self, part: Part) -> &Plug {
        &self.plugs[PARTS.iter().position(|it| *it == part).unwrap()]
    }

    async fn join(&mut self, from: Part, to: Part, address: SocketAddr) -> SocketAddr {
        self.cables.push(Cable::lay(address, [self.plug(from), self.plug(to)]).await);
        self.cables.last().unwrap().address
    }

    async fn nats_urls(&mut self, from: Part, addresses: &[SocketAddr]) -> Vec<String> {
        let mut urls = Vec::new();
        for (index, address) in
            addresses.iter().enumerate().filter(|(it, _)| from != Part::Nats(*it))
        {
            urls.push(format!("nats://{}", self.join(from, Part::Nats(index), *address).await));
        }
        urls
    }
}

impl Fleet {
    pub async fn start(traffic: &Traffic) -> Self {
        let (mut network, workspace) = (Network::default(), tempfile::tempdir().unwrap());
        let (postgres, routes, mut nats) =
            (Postgres::start().await, [(); 3].map(|()| fresh_address()), Vec::new());
        for (index, own) in routes.iter().enumerate() {
            // Told each other's real addresses, servers and clients would go round the cables.
            let (others, nowhere) =
                (network.nats_urls(Part::Nats(index), &routes).await, fresh_address());
            let hidden = format!("no_advertise: true, advertise: \"{nowhere}\"");
            let cluster = format!(
                "cluster {{ name: chaos, listen: \"{own}\", routes: {others:?}, {hidden} }}"
            );
            nats.push(Nats::start(&cluster).await);
        }

        let mut model = traffic.site();
        model.config["agents"]["defaults"]["workspace"] = json!(workspace.path());
        model.config["tools"]["exec"] = json!({ "mode": "full", "host": "gateway" });
        model.config["clawtrail"] =
            json!({ "runners": { "models": true, "tools": ["main"] }, "nats": { "replicas": 3 } });
        let (gateways, runners) = Default::default();
        let mut fleet = Self { gateways, runners, postgres, nats, network, workspace };
        for part in &PARTS[..4] {
            let (mut site, addresses) = (model.twin(), fleet.nats_addresses());
            site.variables.insert(
                "CLAWTRAIL_NATS_URL",
                fleet.network.nats_urls(*part, &addresses).await.join(","),
            );
            if let Part::Gateway(_) = part {
                let via = fleet.network.join(*part, Part::Postgres, fleet.postgres.address).await;
                site.variables.insert("CLAWTRAIL_DATABASE_URL", Postgres::url(via));
                fleet.gateways.push(site);
            } else {
                fleet.runners.push(site);
            }
            fleet.heal(*part, Fault::Kill).await;
        }
        let is_whole = async || {
            let status = fleet.active().await?.status().await;
            (status.relay?.lag == 0 && status.runners?.alive == 2).then_some(())
        };
        until("the fleet to come together", is_whole).await;
        fleet
    }

    pub fn nats_addresses(&self) -> Vec<SocketAddr> {
        self.nats.iter().map(|server| server.address).collect()
    }

    pub fn webhooks(&self) -> Vec<String> {
        self.gateways.iter().map(|site| site.url("/channels/webhook/default")).collect()
    }

    pub fn effects_file(&self) -> PathBuf {
        self.workspace.path().join("effects")
    }

    pub async fn active(&self) -> Option<&Site> {
        for gateway in &self.gateways {
            if gateway.is_ready().await {
                return Some(gateway);
            }
        }
        None
    }

    pub fn strike(&mut self, part: Part, fault: Fault) {
        match (fault, part) {
            (Fault::Cut, _) => self.network.plug(part).cut(),
            (Fault::Freeze, _) => self.signal(part, Signal::STOP),
            (Fault::Kill, Part::Gateway(index)) => self.gateways[index].kill(),
            (Fault::Kill, Part::Runner(index)) => self.runners[index].kill(),
            (Fault::Kill, Part::Postgres) => self.postgres.process.kill(),
            (Fault::Kill, Part::Nats(index)) => self.nats[index].process.kill(),
        }
    }

    pub async fn heal(&mut self, part: Part, fault: Fault) {
        match (fault, part) {
            (Fault::Cut, _) => self.network.plug(part).mend(),
            (Fault::Freeze, _) => self.signal(part, Signal::CONT),
            (Fault::Kill, Part::Gateway(index)) => self.gateways[index].launch_gateway(&[]),
            (Fault::Kill, Part::Runner(index)) => self.runners[index].launch(&RUNNER),
            (Fault::Kill, Part::Postgres) => self.postgres.revive().await,
            (Fault::Kill, Part::Nats(index)) => self.nats[index].revive().await,
        }
    }

    fn signal(&self, part: Part, signal: Signal) {
        match part {
            Part::Gateway(index) => self.gateways[index].signal(signal),
            Part::Runner(index) => self.runners[index].signal(signal),
            Part::Postgres => self.postgres.process.signal(signal),
            Part::Nats(index) => self.nats[index].process.signal(signal),
        }
    }

    /// Those that have exited with nobody killing them.
    pub fn quitters(&mut self) -> Vec<String> {
        let sites = self.gateways.iter_mut().chain(&mut self.runners).zip(PARTS);
        sites
            .filter_map(|(site, part)| Some(format!("{part:?} exited with {}", site.exit_code()?)))
            .collect()
    }

    /// The end of each part's own log.
    pub fn logs(&self) -> String {
        let ours = self.gateways.iter().chain(&self.runners).map(Site::process_log);
        let servers =
            [&self.postgres.process].into_iter().chain(self.nats.iter().map(|it| &it.process));
        let logs =
            ours.chain(servers.map(|process| process.log())).zip(PARTS).map(|(log, part)| {
                let lines: Vec<_> = log.lines().collect();
                format!("--- {part:?}\n{}\n", lines[lines.len().saturating_sub(40)..].join("\n"))
            });
        logs.collect()
    }
}
