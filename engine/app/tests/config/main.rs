//! Reading and checking configs, through the library and through `clawtrail config`.

mod auth;
mod automation;
mod channels;
mod check;
mod folder;
mod includes;
mod models;
mod presets;
mod references;
mod samples;
mod sizes;
mod tools;
mod workspaces;
