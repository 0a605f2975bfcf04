//! Why a message's files were refused.

use super::{IMAGE_BYTES_MAX, IMAGE_SIDE_MAX, IMAGES_BYTES_MAX, UPLOADS_MAX};
use crate::TEXT_BYTES_MAX;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum UploadError {
    #[error("it has over {UPLOADS_MAX} attachments; send them in several messages")]
    TooMany,
    #[error("its images come to over {IMAGES_BYTES_MAX} bytes; send them in several messages")]
    ImagesTooBig,
    #[error("its text files come to over {TEXT_BYTES_MAX} bytes; send them in several messages")]
    TextTooLong,
    #[error("attachments[{index}] ({name}) {problem}")]
    File { index: usize, name: String, problem: UploadProblem },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum UploadProblem {
    #[error("is empty; send a file's bytes as base64 in `content`, since no URL is fetched")]
    Empty,
    #[error("is a URL, and no URL is fetched; send the file's bytes as base64")]
    Link,
    #[error("is not base64; encode the file's bytes, also those of a text file")]
    NotBase64,
    #[error("is not a PNG, JPEG, GIF or WebP image, nor UTF-8 text; convert it to one of those")]
    Unsupported,
    #[error("is an image with a damaged header; save it again")]
    Damaged,
    #[error("is an image of over {IMAGE_BYTES_MAX} bytes; scale it down")]
    ImageTooBig,
    #[error("is an image of over {IMAGE_SIDE_MAX} pixels a side; scale it down")]
    TooManyPixels,
    #[error("is a text of over {TEXT_BYTES_MAX} bytes; send a part of it")]
    TextTooLong,
}

impl UploadError {
    /// Whether size alone is the trouble.
    pub fn is_too_much(&self) -> bool {
        use UploadProblem::{ImageTooBig, TextTooLong, TooManyPixels};
        match self {
            Self::TooMany | Self::ImagesTooBig | Self::TextTooLong => true,
            Self::File { problem, .. } => {
                matches!(problem, ImageTooBig | TooManyPixels | TextTooLong)
            }
        }
    }
}
