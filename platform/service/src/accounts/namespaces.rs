//! Namespaces: the part of an agent's name before the slash, in which one account alone can publish.

use inquest_store::{AccountChange, LOCAL_ACCOUNT};

use crate::{AccountView, Caller, ErrorCode, Scope, Service, ServiceError};

/// Enough for a team's products, and too few to squat on others' names.
const MAX_NAMESPACES: i64 = 10;

impl Service {
    /// Fails unless the namespace of an agent's name is the account's. A free one becomes the account's here.
    pub(crate) async fn claim_namespace(&self, account: &str, agent: &str) -> Result<(), ServiceError> {
        let (store, namespace) = (self.store().await?, agent.split('/').next().unwrap_or_default());
        let most = if account == LOCAL_ACCOUNT { i64::MAX } else { MAX_NAMESPACES };
        if store.claim_namespace(account, namespace, most).await?.is_some_and(|holder| holder == account) {
            return Ok(());
        }
        // An account at its limit takes nothing by trying, so it could search for the names that others hold.
        let message = if store.namespaces(account).await?.len() as i64 >= most {
            format!("an account may hold {MAX_NAMESPACES} namespaces, and {namespace} would be one more")
        } else {
            format!("the namespace {namespace} belongs to another account")
        };
        Err(ServiceError::new(ErrorCode::NotAllowed, message).with_hint(format!("name the agent `{account}/NAME`")))
    }

    /// Takes a namespace from the account that claimed it. Its versions there become private.
    pub async fn free_namespace(
        &self,
        caller: &Caller,
        name: &str,
        namespace: &str,
    ) -> Result<AccountView, ServiceError> {
        caller.require(Scope::Admin)?;
        if self.keyed_account(name).await?.id == namespace {
            return Err(ServiceError::invalid("an account keeps the namespace of its own name"));
        }
        if !self.change(caller, name, AccountChange::NamespaceFreed { namespace: namespace.to_owned() }).await? {
            return Err(ServiceError::new(ErrorCode::NotFound, format!("{name} holds no such namespace"))
                .with_hint(format!("`inquest account show {name}` lists its namespaces")));
        }
        self.account(caller, Some(name)).await
    }
}
