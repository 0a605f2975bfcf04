//! The `exec` tool, against real shells, real bubblewrap and real Podman.

mod choosing;
mod examining;
mod isolation;
mod lifetime;
mod podman;
mod rig;
mod running;
mod shells;
