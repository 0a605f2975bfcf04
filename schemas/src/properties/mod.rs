//! What holds for any text that the parsers of this crate are given.

mod files;
mod words;
