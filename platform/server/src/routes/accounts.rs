//! Accounts, keys, credits and audit grants.

use axum::extract::State;
use inquest_service::{
    AccountSummary, AccountView, IssuedKey, KeyView, LedgerEntry, LoggedEvent, NewAccount, Paged, Paging, Scope,
};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path, Query},
    problem::Answer,
    routes::{Routes, Shared},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct KeyRequest {
    /// The most that the key may do; whatever its account has if left out.
    scopes: Option<Vec<Scope>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ScopesRequest {
    /// All that the account may do from now on.
    scopes: Vec<Scope>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CreditsRequest {
    /// What to add to the balance; negative to take from it.
    amount: i64,
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(show_own_account))
        .routes(routes!(list_own_ledger))
        .routes(routes!(list_own_events))
        .routes(routes!(list_accounts, create_account))
        .routes(routes!(show_account))
        .routes(routes!(list_ledger))
        .routes(routes!(list_events))
        .routes(routes!(create_key))
        .routes(routes!(revoke_key))
        .routes(routes!(set_scopes))
        .routes(routes!(grant_credits))
        .routes(routes!(grant_audit, withdraw_audit))
        .routes(routes!(free_namespace))
}

/// Show the key's own account
#[utoipa::path(get, path = "/v1/account", tag = "accounts",
    security(("key" = [])),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn show_own_account(State(service): State<Shared>, Auth(caller): Auth) -> Answer<Json<AccountView>> {
    Ok(Json(service.account(&caller, None).await?))
}

/// List the movements of the account's credits
#[utoipa::path(get, path = "/v1/account/ledger", tag = "accounts",
    params(Paging),
    security(("key" = [])),
    responses((status = 200, description = "One page", body = Paged<LedgerEntry>)))]
async fn list_own_ledger(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<LedgerEntry>>> {
    Ok(Json(service.ledger(&caller, None, &paging).await?))
}

/// List the account's logged events
#[utoipa::path(get, path = "/v1/account/events", tag = "accounts",
    params(Paging),
    security(("key" = [])),
    responses((status = 200, description = "One page", body = Paged<LoggedEvent>)))]
async fn list_own_events(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<LoggedEvent>>> {
    Ok(Json(service.events(&caller, None, &paging).await?))
}

/// List the accounts
#[utoipa::path(get, path = "/v1/accounts", tag = "accounts",
    params(Paging),
    security(("key" = ["admin"])),
    responses((status = 200, description = "One page", body = Paged<AccountSummary>)))]
async fn list_accounts(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<AccountSummary>>> {
    Ok(Json(service.accounts(&caller, &paging).await?))
}

/// Make an account and its first key
#[utoipa::path(post, path = "/v1/accounts", tag = "accounts",
    request_body = NewAccount,
    security(("key" = ["admin"])),
    responses((status = 200, description = "The key, shown only now", body = IssuedKey)))]
async fn create_account(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(body): Json<NewAccount>,
) -> Answer<Json<IssuedKey>> {
    Ok(Json(service.create_account(&caller, body).await?))
}

/// Show an account
#[utoipa::path(get, path = "/v1/accounts/{account}", tag = "accounts",
    params(("account" = String, Path, description = "The account's name")),
    security(("key" = ["admin"])),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn show_account(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(account): Path<String>,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.account(&caller, Some(&account)).await?))
}

/// List the movements of an account's credits
#[utoipa::path(get, path = "/v1/accounts/{account}/ledger", tag = "accounts",
    params(("account" = String, Path, description = "The account's name"), Paging),
    security(("key" = ["admin"])),
    responses((status = 200, description = "One page", body = Paged<LedgerEntry>)))]
async fn list_ledger(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(account): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<LedgerEntry>>> {
    Ok(Json(service.ledger(&caller, Some(&account), &paging).await?))
}

/// List an account's logged events
#[utoipa::path(get, path = "/v1/accounts/{account}/events", tag = "accounts",
    params(("account" = String, Path, description = "The account's name"), Paging),
    security(("key" = ["admin"])),
    responses((status = 200, description = "One page", body = Paged<LoggedEvent>)))]
async fn list_events(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(account): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<LoggedEvent>>> {
    Ok(Json(service.events(&caller, Some(&account), &paging).await?))
}

/// Make another key for an account
#[utoipa::path(post, path = "/v1/accounts/{account}/keys", tag = "accounts",
    params(("account" = String, Path, description = "The account's name")),
    request_body = KeyRequest,
    security(("key" = ["admin"])),
    responses((status = 200, description = "The key, shown only now", body = IssuedKey)))]
async fn create_key(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(account): Path<String>,
    Json(body): Json<KeyRequest>,
) -> Answer<Json<IssuedKey>> {
    Ok(Json(service.create_key(&caller, &account, body.scopes.as_deref()).await?))
}

/// Revoke a key by its id
///
/// Any key may revoke itself.
#[utoipa::path(delete, path = "/v1/keys/{key}", tag = "accounts",
    params(("key" = String, Path, description = "The key's id")),
    security(("key" = ["admin"])),
    responses((status = 200, description = "The key", body = KeyView)))]
async fn revoke_key(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(key): Path<String>,
) -> Answer<Json<KeyView>> {
    Ok(Json(service.revoke_key(&caller, &key).await?))
}

/// Replace an account's scopes
#[utoipa::path(put, path = "/v1/accounts/{account}/scopes", tag = "accounts",
    params(("account" = String, Path, description = "The account's name")),
    request_body = ScopesRequest,
    security(("key" = ["admin"])),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn set_scopes(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(account): Path<String>,
    Json(body): Json<ScopesRequest>,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.set_scopes(&caller, &account, &body.scopes).await?))
}

/// Give or take credits
#[utoipa::path(post, path = "/v1/accounts/{account}/credits", tag = "accounts",
    params(("account" = String, Path, description = "The account's name")),
    request_body = CreditsRequest,
    security(("key" = ["admin"])),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn grant_credits(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(account): Path<String>,
    Json(body): Json<CreditsRequest>,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.grant_credits(&caller, &account, body.amount).await?))
}

/// Let an auditor read another account's evidence
#[utoipa::path(put, path = "/v1/accounts/{account}/grants/{granted}", tag = "accounts",
    params(
        ("account" = String, Path, description = "The account's name"),
        ("granted" = String, Path, description = "The account to be audited"),
    ),
    security(("key" = ["admin"])),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn grant_audit(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path((account, granted)): Path<(String, String)>,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.set_audit_grant(&caller, &account, &granted, true).await?))
}

/// Withdraw an audit grant
#[utoipa::path(delete, path = "/v1/accounts/{account}/grants/{granted}", tag = "accounts",
    params(
        ("account" = String, Path, description = "The account's name"),
        ("granted" = String, Path, description = "The account to be audited"),
    ),
    security(("key" = ["admin"])),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn withdraw_audit(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path((account, granted)): Path<(String, String)>,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.set_audit_grant(&caller, &account, &granted, false).await?))
}

/// Free a namespace that an account has claimed
///
/// Its versions there become private.
#[utoipa::path(delete, path = "/v1/accounts/{account}/namespaces/{namespace}", tag = "accounts",
    params(
        ("account" = String, Path, description = "The account's name"),
        ("namespace" = String, Path, description = "The namespace"),
    ),
    security(("key" = ["admin"])),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn free_namespace(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path((account, namespace)): Path<(String, String)>,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.free_namespace(&caller, &account, &namespace).await?))
}
