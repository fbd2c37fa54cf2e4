//! MCP over standard input and output, and over HTTP. The tools themselves are `service`'s.

mod handler;

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    middleware::{self, Next},
};
use inquest_service::{Caller, ErrorCode, Scope, Service, ServiceError};
use rmcp::{
    ServiceExt,
    service::ServerInitializeError,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

use self::handler::Handler;
use crate::{extract::Auth, routes::Shared};

/// There are no sessions in either revision: each request brings its key, so a revocation holds at once.
pub(crate) fn router(service: Shared) -> Router {
    // `Host` and `Origin` are checked around every route, against the operator's list.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let handler = Handler { service: service.clone(), local: None };
    let transport =
        StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(NeverSessionManager::default()), config);
    Router::new().route_service("/mcp", transport).route_layer(middleware::from_fn_with_state(service, identify))
}

async fn identify(Auth(caller): Auth, mut request: Request, next: Next) -> axum::response::Response {
    request.extensions_mut().insert(caller);
    next.run(request).await
}

/// Serves one client until it closes standard input. It acts for the local account, and can only run.
pub async fn serve_stdio(service: Arc<Service>) -> Result<(), ServiceError> {
    let local = Some(Caller::local().narrowed(&[Scope::Run]));
    let failed = |cause: &dyn std::fmt::Display| {
        ServiceError::new(ErrorCode::InvalidInput, format!("the MCP connection failed: {cause}"))
            .with_hint("an MCP client starts this command, and speaks to it over standard input")
    };
    match (Handler { service, local }).serve(rmcp::transport::stdio()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(failed(&error)),
    }
}
