//! A cookie that stands for a key. It is kept in the database, so every server knows it.

use inquest_evidence::Digest;
use jiff::{SignedDuration, Timestamp};

use crate::{Caller, Service, ServiceError, caller::key_required};

const LIFETIME: SignedDuration = SignedDuration::from_hours(12);
/// A further sign-in ends the key's oldest session, and so never another key's.
const MAX_PER_KEY: u32 = 100;

impl Service {
    /// Lets a new, random cookie stand for the caller's key.
    pub async fn open_session(&self, caller: &Caller, cookie: &str) -> Result<(), ServiceError> {
        let (key, expires_at) = (caller.key().ok_or_else(key_required)?, Timestamp::now() + LIFETIME);
        Ok(self.store().await?.open_session(Digest::of(cookie), key, expires_at, MAX_PER_KEY).await?)
    }

    /// Whom a cookie stands for. Its key is looked up each time, so that revoking it ends its sessions at once.
    pub async fn session(&self, cookie: &str) -> Result<Option<Caller>, ServiceError> {
        Ok(self.store().await?.key_of_session(Digest::of(cookie)).await?.and_then(Caller::of_key))
    }

    /// Ends a cookie's session, if it has one.
    pub async fn close_session(&self, cookie: &str) -> Result<(), ServiceError> {
        Ok(self.store().await?.close_session(Digest::of(cookie)).await?)
    }
}
