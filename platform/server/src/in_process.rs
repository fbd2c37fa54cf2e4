use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    http::Request,
};
use inquest_service::{Caller, ErrorCode, ServiceError};
use tower::ServiceExt as _;

use crate::{
    app,
    extract::Identity,
    routes::{self, Shared},
};

/// The API with no socket, for the local account. With it a command is written once, for a data folder and for a server.
pub struct InProcess(Router);

impl InProcess {
    /// Builds the routes.
    pub fn new(service: Shared) -> Self {
        Self(app::finish(routes::all().with_state(service).into()))
    }

    /// Answers one request with a status and a body.
    pub async fn send(&self, method: &str, path: &str, body: Bytes) -> Result<(u16, Bytes), ServiceError> {
        let request = Request::builder().method(method).uri(path).extension(Identity(Ok(Caller::local())));
        let request =
            request.body(Body::from(body)).map_err(|error| ServiceError::new(ErrorCode::InvalidInput, error))?;
        let Ok(response) = self.0.clone().oneshot(request).await;
        let status = response.status().as_u16();
        let body = to_bytes(response.into_body(), usize::MAX).await;
        Ok((status, body.map_err(|error| ServiceError::new(ErrorCode::Internal, error))?))
    }
}
