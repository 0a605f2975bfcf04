//! Reading a request's body, within the limits.

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::http::request::Parts;
use clawtrail_sdk::HttpRequest;
use futures_util::StreamExt;

use super::http::Refusal;
use super::limits::{Budget, Share, check_shape};
use super::listen::SILENCE_MAX;

/// Keep the share for as long as the request.
pub(super) async fn read(
    budget: &Budget,
    head: Parts,
    body: Body,
    bytes_max: usize,
) -> Result<(HttpRequest, Share), Refusal> {
    let refuse = |status, problem: &str| {
        Refusal(status, format!("nothing was accepted, because the body {problem}"))
    };
    let too_large =
        || refuse(StatusCode::PAYLOAD_TOO_LARGE, &format!("is over {bytes_max} bytes; send less"));
    let mut share = budget.share();
    let mut make_room = |size: usize| match size {
        _ if size > bytes_max => Err(too_large()),
        _ if share.grow_to(size) => Ok(()),
        _ => Err(refuse(
            StatusCode::TOO_MANY_REQUESTS,
            "is one of too many large ones; send it again shortly",
        )),
    };
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    let reading = async {
        // Only what has arrived takes room, or headers alone could use it all up.
        if announced > bytes_max {
            return Err(too_large());
        }
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| refuse(StatusCode::BAD_REQUEST, "was cut off; send it again"))?;
            make_room(bytes.len() + chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(())
    };
    let late = |_| refuse(StatusCode::REQUEST_TIMEOUT, "took too long to arrive; send it again");
    if let Err(refusal) = tokio::time::timeout(SILENCE_MAX, reading).await.map_err(late)? {
        // Most clients read no answer until they have sent all, so the rest is let pass.
        tokio::spawn(tokio::time::timeout(
            SILENCE_MAX,
            chunks.take_while(|it| std::future::ready(it.is_ok())).count(),
        ));
        return Err(refusal);
    }
    check_shape(&bytes).map_err(|problem| refuse(StatusCode::PAYLOAD_TOO_LARGE, &problem))?;
    Ok((HttpRequest::from_parts(head, bytes.into()), share))
}
