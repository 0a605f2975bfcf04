//! Reading and checking configs, through the library and through `clawtrail config`.

mod check;
mod folder;
mod includes;
mod references;
mod samples;
