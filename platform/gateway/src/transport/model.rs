//! How a question reaches the operator's model.

use std::time::Duration;

use inquest_outbound::Destination;

use super::{Endpoint, EndpointSettings, Exchange, Link, SendError};
use crate::{Provider, model::is_transient};

/// The pauses before the second and the third try, as in both providers' own clients.
const BACKOFFS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];
/// As in those clients. A run's own time limit is usually far shorter.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The operator's model server, or what is wrong with its settings. That fails a question, and never a run.
#[derive(Debug)]
pub struct ModelServer(Result<Endpoint, String>);

impl ModelServer {
    /// The settings' URL is the API's base. Nothing is sent yet.
    pub fn new(provider: Provider, settings: Result<EndpointSettings, String>) -> Self {
        let endpoint = settings.and_then(|settings| {
            let headers = [provider.public_headers(), settings.headers.clone()].concat();
            let endpoint = Endpoint::over(&settings, |mut url| {
                url.set_path(&provider.path(url.path()));
                Ok(Destination::new(url, &headers)?.with_timeout(TIMEOUT))
            });
            endpoint.map_err(|error| error.to_string())
        });
        Self(endpoint.map_err(|cause| format!("the operator's [ai] settings cannot be used: {cause}")))
    }

    /// Every reply in order, of which the last counts, or why none came.
    pub(crate) async fn post(&self, link: &Link, request: &str) -> Result<Vec<Exchange>, String> {
        let endpoint = self.0.as_ref().map_err(Clone::clone)?;
        let (mut replies, mut failure, mut backoffs) = (Vec::new(), String::new(), BACKOFFS.into_iter());
        loop {
            let sending = async {
                link.reserve(1)?;
                Ok(endpoint.send(request.to_owned().into()).await)
            };
            let retry_after = match link.in_time(sending).await.flatten() {
                Ok(Ok(reply)) => {
                    replies.push(Exchange::of(endpoint, request.to_owned(), reply.status, reply.body.clone()));
                    is_transient(reply.status, &reply.body).then(|| reply.retry_after.unwrap_or_default())
                }
                Ok(Err(error)) => {
                    failure = endpoint.describe(&error);
                    matches!(error, SendError::Connect(_) | SendError::Broken(_)).then_some(Duration::ZERO)
                }
                Err(limit) => {
                    failure = limit;
                    None
                }
            };
            let pause = retry_after.zip(backoffs.next()).map(|(asked, backoff)| asked.max(backoff));
            match pause.filter(|pause| *pause < link.time_left()) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return if replies.is_empty() { Err(failure) } else { Ok(replies) },
            }
        }
    }
}
