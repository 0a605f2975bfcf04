//! What users and tools said, in a form that every server takes.

use std::borrow::Cow;

use clawtrail_sdk::schemas::Image;
use serde::{Serialize, Serializer};

pub(super) enum Part<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

/// Images come first, where models read them best. No text is blank, since servers refuse that.
pub(super) fn user_parts<'a>(text: &'a str, images: &'a [Image]) -> impl Iterator<Item = Part<'a>> {
    let text = unless_blank(text).or(images.is_empty().then_some("(empty message)"));
    images.iter().map(Part::Image).chain(text.map(|text| Part::Text(text.into())))
}

pub(super) fn result_text(text: &str) -> &str {
    unless_blank(text).unwrap_or("(no output)")
}

pub(super) fn unless_blank(text: &str) -> Option<&str> {
    (!text.trim_start().is_empty()).then_some(text)
}

/// User messages in a row, as one: some chat templates refuse two. It only ever grows at its end.
pub(super) struct Merged<'a>(Vec<Part<'a>>);

impl<'a> Merged<'a> {
    pub fn new(text: &'a str, images: &'a [Image]) -> Self {
        Self(user_parts(text, images).collect())
    }

    pub fn push(&mut self, text: &'a str, images: &'a [Image]) {
        for part in user_parts(text, images) {
            match (self.0.last_mut(), part) {
                (Some(Part::Text(all)), Part::Text(more)) => all.to_mut().extend(["\n\n", &more]),
                (_, part) => self.0.push(part),
            }
        }
    }

    /// Text alone is a plain string, which is all that some servers read.
    pub fn serialize_as<'s, Wire, S>(&'s self, output: S) -> Result<S::Ok, S::Error>
    where
        Wire: From<&'s Part<'a>> + Serialize,
        S: Serializer,
    {
        match self.0.as_slice() {
            [Part::Text(text)] => output.serialize_str(text),
            parts => output.collect_seq(parts.iter().map(Wire::from)),
        }
    }
}

/// An image as a `data:` address, written with no copy of it.
pub(super) struct DataUrl<'a>(pub &'a Image);

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(&format_args!("data:{};base64,{}", self.0.media_type, self.0.data))
    }
}
