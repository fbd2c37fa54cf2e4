//! From SQLite to PostgreSQL. The file is fenced before the copy commits, so the two can never both sign.

use super::{Copied, begin_filling, fence::Fence, fill, in_use, no_log};
use crate::{DatabaseUrl, Location, database::Pool, error::Result, log};

impl Location {
    /// Moves the folder's SQLite database into an empty PostgreSQL database. It can be repeated.
    pub async fn move_to(&self, url: &DatabaseUrl) -> Result<Copied> {
        let (destination, file) = (url.name()?, self.sqlite_file());
        if !file.exists() {
            return Err(no_log(file.display()));
        }
        let target = Self { database_url: Some(url.clone()), ..self.clone() }.open_database().await?;
        let source = Self { database_url: None, ..self.clone() }.open_database().await?;
        let moved = transfer(&source, &target, destination).await;
        source.close().await;
        target.close().await;
        moved
    }
}

async fn transfer(source: &Pool, target: &Pool, destination: String) -> Result<Copied> {
    let mut from = source.begin_write().await?;
    let moved = match (Fence::read(&mut from).await?, begin_filling(target).await?) {
        (Some(fence), Some(_)) if fence.is_finished || fence.destination != destination => {
            return Err(fence.into_error());
        }
        (_, Some(mut to)) => {
            let moved = fill(&mut to, &mut from, destination).await?;
            Fence::raise(&mut from, &moved.destination).await?;
            from.commit().await?;
            to.commit().await?;
            moved
        }
        (None, None) => return Err(in_use(&destination)),
        (Some(fence), None) => {
            let moved = Copied::of(&mut from, destination).await?;
            let arrived = log::checkpoint_at(&mut target.acquire().await?, Some(moved.leaves)).await?;
            if arrived.is_none_or(|row| row.note != moved.checkpoint) {
                return Err(fence.into_error());
            }
            from.commit().await?;
            moved
        }
    };
    Fence::finish(&mut source.acquire().await?).await.map(|()| moved)
}
