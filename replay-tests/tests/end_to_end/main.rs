//! Tests of the real binary on real Postgres and NATS. Each has its own servers.

mod access;
mod attachments;
mod commands;
mod config;
mod conformance;
mod crashes;
mod deliveries;
mod embedding;
mod inbound;
mod keys;
mod models;
mod operations;
mod protocols;
mod relay;
mod rig;
mod routing;
mod rpc;
mod servers;
mod snapshots;
mod storage;
mod turns;
mod workflow;
mod writer;
