//! The file tools, on real files.

mod confinement;
mod editing;
mod races;
mod random_paths;
mod reading;
mod rights;
mod site;
