//! What a run can cost and who will see its inputs, and accepting both.

mod audience;
mod consent;
mod prices;

use inquest_declaration::Declaration;
use inquest_evidence::{AgentId, Digest};
use inquest_policies::Catalogue;
use inquest_store::{Reservation, StoredQuote};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

pub(crate) use self::prices::PricesEntry;
pub use self::{
    audience::{Recipient, RecipientRole},
    consent::Consent,
    prices::Prices,
};
use crate::{Agent, Caller, ErrorCode, Scope, Service, ServiceError, accounts::random_hex};

const ID_DIGITS: usize = 32;

/// The run to be quoted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QuoteRequest {
    /// A name, with a version, a range or a digest if wanted.
    pub agent: String,
    /// The network; searched for if left out.
    pub network: Option<String>,
    /// The agent's inputs.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
}

/// The most that a run can cost, and who will see its inputs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    /// Send this with the same run to accept it, once. Null if the run is free.
    pub quote: Option<String>,
    /// The version that it holds for: its name, number and digest.
    #[schema(value_type = Object)]
    pub agent: AgentId,
    /// What accepting reserves. The run is never charged more.
    pub max_credits: u64,
    /// The most calls that the run can make.
    pub max_calls: u32,
    /// What the run will be charged.
    pub prices: Prices,
    /// The networks that will be read or searched.
    pub networks: Vec<String>,
    /// Every host that may see the inputs.
    pub hosts: Vec<Recipient>,
    /// Whether the run also needs consent that was not given yet.
    pub needs_consent: bool,
    /// When it can no longer be accepted.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
}

/// What the user agrees to with a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Payment {
    /// Accepts this quote.
    pub quote: Option<String>,
    /// Accepts the price if it is at most this, with or without a quote.
    pub max_credits: Option<u64>,
    /// The inputs may go to this version's own hosts, and to the model.
    pub consent: bool,
}

impl Service {
    /// Quotes a run. Nothing is reserved, and no host is asked.
    pub async fn quote(&self, caller: &Caller, request: QuoteRequest) -> Result<Quote, ServiceError> {
        caller.require_or_guest(Scope::Run)?;
        let QuoteRequest { agent, network, inputs } = request;
        let agent = self.runnable(caller, &agent).await?;
        let (networks, hosts) = self.audience(&agent.declaration, network.as_deref(), &inputs)?;
        let free = Quote {
            quote: None,
            agent: agent.summary().id,
            max_credits: 0,
            max_calls: self.max_calls(&agent.declaration),
            prices: Prices::default(),
            networks,
            hosts,
            needs_consent: self.lacks_consent(caller, &agent).await?,
            expires_at: None,
        };
        let Some(price) = self.price(caller, &agent.declaration) else { return Ok(free) };
        let stored = StoredQuote {
            reservation: Reservation { quote: Some(random_hex(ID_DIGITS)?), ..price },
            binding: binding(&agent.declaration, network.as_deref(), &inputs)?,
            expires_at: Timestamp::now().checked_add(self.config.prices.quote_lifetime()).unwrap_or(Timestamp::MAX),
        };
        self.store().await?.add_quote(&stored).await?;
        let Reservation { quote, credits, per_run, per_call, .. } = stored.reservation;
        let prices = Prices { run: per_run, call: per_call };
        Ok(Quote { quote, max_credits: credits, prices, expires_at: Some(stored.expires_at), ..free })
    }

    /// Checks that the caller may start this run and agrees to it. Gives what to reserve with it, unless it is free.
    pub(crate) async fn accept(
        &self,
        caller: &Caller,
        agent: &Agent,
        network: Option<&str>,
        given: &Map<String, Value>,
        payment: &Payment,
    ) -> Result<Option<Reservation>, ServiceError> {
        if let Some(from) = caller.guest_address() {
            self.admit_guest(from, agent).await?;
        }
        let reservation = match &payment.quote {
            Some(id) => Some(self.quoted(caller, id, binding(&agent.declaration, network, given)?).await?),
            None => self.price(caller, &agent.declaration),
        };
        if let Some(reservation) = &reservation {
            self.check_funds(reservation, payment).await?;
        }
        self.require_consent(caller, agent, payment.consent).await?;
        Ok(reservation)
    }

    /// A quote keeps its prices, whatever the operator has set since.
    async fn quoted(&self, caller: &Caller, id: &str, binding: Digest) -> Result<Reservation, ServiceError> {
        match self.store().await?.quote(caller.account(), id).await? {
            None => Err(unknown_quote()),
            Some(quote) if quote.expires_at <= Timestamp::now() => {
                Err(invalid_quote(&format!("the quote expired at {:.0}", quote.expires_at)))
            }
            Some(quote) if quote.binding != binding => {
                Err(invalid_quote("the quote is for another version, another network or other inputs"))
            }
            Some(quote) => Ok(quote.reservation),
        }
    }

    /// The reservation's own transaction decides. This names the amounts, and spares the writer a doomed write.
    async fn check_funds(&self, reservation: &Reservation, payment: &Payment) -> Result<(), ServiceError> {
        let credits = reservation.credits;
        if payment.max_credits.map_or(payment.quote.is_none(), |most| most < credits) {
            let hint = format!(
                "pass `--max-credits {credits}`; in a request, send `max_credits` of at least {credits}, or a `quote` \
                 from POST /v1/quotes"
            );
            let message = format!("this run can cost up to {credits} credits, and that much was not accepted");
            return Err(ServiceError::new(ErrorCode::QuoteRequired, message).with_hint(hint));
        }
        let balance = self.store().await?.account(&reservation.account).await?.map_or(0, |account| account.balance);
        if balance < credits {
            return Err(insufficient_credits(&format!(
                "this run reserves {credits} credits, and the account has {balance}"
            )));
        }
        Ok(())
    }
}

/// Inputs are bound as they were given, since normalising could read a name or lose a digit. Only their order is free.
fn binding(
    declaration: &Declaration,
    network: Option<&str>,
    given: &Map<String, Value>,
) -> Result<Digest, ServiceError> {
    let network = network.map(|name| Catalogue::built_in().find(name)).transpose()?.map(|network| &network.id);
    let mut bound = json!([Digest(declaration.digest()), network, given]);
    bound.sort_all_objects();
    Ok(Digest::of(bound.to_string()))
}

pub(crate) fn unknown_quote() -> ServiceError {
    invalid_quote("there is no such quote, or it was used or has expired")
}

fn invalid_quote(message: &str) -> ServiceError {
    ServiceError::new(ErrorCode::QuoteInvalid, message).with_hint("ask for a new quote")
}

pub(crate) fn insufficient_credits(message: &str) -> ServiceError {
    ServiceError::new(ErrorCode::InsufficientCredits, message).with_hint(
        "what unfinished runs do not use comes back; the operator adds credits with `inquest account credit`",
    )
}
