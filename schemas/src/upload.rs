//! Files that come with a message: the one rule for every way in.
//!
//! What a provider refuses would stay in the session and fail each later turn, so it is refused
//! here, before anything is recorded.

mod error;
mod text;

pub use error::{UploadError, UploadProblem};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use imagesize::ImageType;
use serde::{Deserialize, Serialize};

use crate::{Image, TEXT_BYTES_MAX};

pub const UPLOADS_MAX: usize = 10;
pub const IMAGE_BYTES_MAX: usize = 5_000_000;
/// For all the images of one message.
pub const IMAGES_BYTES_MAX: usize = 15_000_000;
pub const IMAGE_SIDE_MAX: usize = 8000;
/// Room for the notes on the files that follow.
const NOTES_BYTES: usize = 16 * 1024;

/// One of a message's `attachments`. A stated type is ignored, since the bytes tell it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upload {
    #[serde(default, alias = "fileName", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Base64, or a `data:` URL.
    #[serde(default, alias = "data")]
    pub content: String,
}

/// What uploads add to a message.
#[derive(Debug, Default)]
pub struct Unpacked {
    /// The text files, each under its name.
    pub text: String,
    pub images: Vec<Image>,
}

enum File {
    Text(String),
    Image(Image),
}

impl Upload {
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self { name: Some(name.into()), content: STANDARD.encode(bytes) }
    }

    fn open(&self) -> Result<File, UploadProblem> {
        File::of(&decode(&self.content)?)
    }
}

impl File {
    fn of(bytes: &[u8]) -> Result<Self, UploadProblem> {
        if bytes.is_empty() {
            return Err(UploadProblem::Empty);
        }
        // Text comes first, because a note can begin with `GIF8` and no image is text.
        match text::read(bytes) {
            Some(text) if text.len() > TEXT_BYTES_MAX => Err(UploadProblem::TextTooLong),
            Some(text) => Ok(File::Text(text.to_owned())),
            None => image(bytes).map(File::Image),
        }
    }
}

pub fn unpack(uploads: &[Upload]) -> Result<Unpacked, UploadError> {
    if uploads.len() > UPLOADS_MAX {
        return Err(UploadError::TooMany);
    }
    let mut unpacked = Unpacked::default();
    for (index, upload) in uploads.iter().enumerate() {
        let name = text::harmless_name(upload.name.as_deref());
        match upload.open() {
            Ok(File::Text(text)) => text::append(&mut unpacked.text, &text::marked(&name, &text)),
            Ok(File::Image(image)) => unpacked.images.push(image),
            Err(problem) => return Err(UploadError::File { index, name, problem }),
        }
    }
    check_images(&unpacked.images)?;
    if unpacked.text.len() > TEXT_BYTES_MAX {
        return Err(UploadError::TextTooLong);
    }
    Ok(unpacked)
}

impl crate::Inbound {
    /// For a chat, where the sender cannot be told to try again: a file that cannot be had, or that
    /// does not fit, leaves a note in the text, so that the model can say so.
    pub fn attach_or_note(&mut self, name: Option<&str>, bytes: Result<&[u8], &str>) {
        let name = text::harmless_name(name);
        let problem = match bytes.map(File::of) {
            Ok(Ok(File::Text(text))) => match text::marked(&name, &text) {
                marked if self.text.len() + marked.len() + NOTES_BYTES > TEXT_BYTES_MAX => {
                    UploadProblem::TextTooLong.to_string()
                }
                marked => return text::append(&mut self.text, &marked),
            },
            Ok(Ok(File::Image(image))) => {
                self.images.push(image);
                if check_images(&self.images).is_ok() {
                    return;
                }
                self.images.pop();
                "is more than one message can hold".to_owned()
            }
            Ok(Err(UploadProblem::Empty)) => "is empty".to_owned(),
            Ok(Err(problem)) => problem.to_string(),
            Err(problem) => problem.to_owned(),
        };
        text::append(
            &mut self.text,
            &format!("[The attached file \"{name}\" is left out: it {problem}.]"),
        );
    }

    /// Adds the images, and appends the text files to the text. An error changes nothing.
    pub fn attach(&mut self, uploads: &[Upload]) -> Result<(), UploadError> {
        let Unpacked { text, images } = unpack(uploads)?;
        text::append(&mut self.text, &text);
        self.images.extend(images);
        Ok(())
    }
}

/// The limits on a message as a whole, which hold however its images were added.
pub fn check_images(images: &[Image]) -> Result<(), UploadError> {
    if images.len() > UPLOADS_MAX {
        return Err(UploadError::TooMany);
    }
    if images.iter().map(Image::file_bytes).sum::<usize>() > IMAGES_BYTES_MAX {
        return Err(UploadError::ImagesTooBig);
    }
    Ok(())
}

impl Image {
    /// The size of the file that it encodes.
    pub fn file_bytes(&self) -> usize {
        self.data.trim_end_matches('=').len() * 3 / 4
    }
}

fn decode(content: &str) -> Result<Vec<u8>, UploadProblem> {
    let content = content.trim();
    let encoded = match content.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("data") => {
            rest.split_once(";base64,").ok_or(UploadProblem::NotBase64)?.1
        }
        Some((_, rest)) if rest.starts_with("//") => return Err(UploadProblem::Link),
        _ => content,
    };
    let engine = STANDARD_PAD_INDIFFERENT;
    let decoded = engine.decode(encoded).or_else(|_| engine.decode(as_standard(encoded)));
    decoded.map_err(|_| UploadProblem::NotBase64)
}

/// The `base64` command breaks its lines, and mail APIs use the alphabet for URLs.
fn as_standard(encoded: &str) -> Vec<u8> {
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    encoded.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(standard).collect()
}

fn image(bytes: &[u8]) -> Result<Image, UploadProblem> {
    let media_type = match imagesize::image_type(bytes) {
        Ok(ImageType::Png) => "image/png",
        Ok(ImageType::Jpeg) => "image/jpeg",
        Ok(ImageType::Gif) => "image/gif",
        Ok(ImageType::Webp) => "image/webp",
        _ => return Err(UploadProblem::Unsupported),
    };
    if bytes.len() > IMAGE_BYTES_MAX {
        return Err(UploadProblem::ImageTooBig);
    }
    let size = imagesize::blob_size(bytes).ok().filter(|size| size.width.min(size.height) > 0);
    let size = size.ok_or(UploadProblem::Damaged)?;
    if size.width.max(size.height) > IMAGE_SIDE_MAX {
        return Err(UploadProblem::TooManyPixels);
    }
    Ok(Image { media_type: media_type.to_owned(), data: STANDARD.encode(bytes) })
}
