//! Fetching, for a whole batch of commands at once, the history that their decisions need.

use clawtrail_core::{Cold, Needs};
use clawtrail_schemas::Seq;
use sqlx::PgConnection;

use super::{LogError, read, sessions};

pub(super) async fn read(connection: &mut PgConnection, needs: &Needs) -> Result<Cold, LogError> {
    let mut cold = Cold::default();
    if !needs.keys.is_empty() {
        cold.seen = read::positions_of(&mut *connection, &needs.keys).await?;
    }
    if !needs.contents.is_empty() {
        cold.contents = read::contents(&mut *connection, &needs.contents).await?;
    }
    if !needs.sessions.is_empty() {
        cold.sessions = sessions::fold(connection, needs.sessions.iter(), Seq::END).await?;
    }
    Ok(cold)
}
