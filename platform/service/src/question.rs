//! Tells an address from a transaction, so that one box can take either.

use inquest_policies::{AddressError, Subject, SubjectError, unwrapped};
use inquest_transaction::Submission;
use inquest_web::SafeLink;
use serde_json::Map;

use crate::{Agent, Caller, InspectionRequest, NewRun, Service, ServiceError};

const ADDRESS_AGENT: &str = "inquest/address";
/// No address is this long, even with a network's name in front. A link can be.
const LONGEST_ADDRESS: usize = 100;

impl NewRun {
    /// The built-in report on whatever a person pasted. `from` is the sender of a transaction that names none.
    pub fn about(text: &str, from: Option<String>) -> Result<Self, ServiceError> {
        if unwrapped(text).is_empty() {
            return Err(
                ServiceError::invalid("nothing was entered").with_hint("paste an address, a link or a transaction")
            );
        }
        let (agent, inputs) = if is_transaction(text) {
            (
                InspectionRequest::AGENT,
                InspectionRequest { transaction: text.into(), from, expectation: None }.inputs()?,
            )
        } else {
            (ADDRESS_AGENT, Map::from_iter([("address".to_owned(), text.trim().into())]))
        };
        Ok(Self { agent: agent.to_owned(), inputs, ..Self::default() })
    }
}

impl Service {
    /// The most that a run from [`NewRun::about`] can cost this caller.
    pub fn price_of_asking(&self, caller: &Caller) -> Result<u64, ServiceError> {
        let price = |name| Agent::built_in(name).map(|agent| self.max_credits(caller, &agent.declaration));
        Ok(price(ADDRESS_AGENT)?.max(price(InspectionRequest::AGENT)?))
    }
}

/// A malformed text counts as what it looks like, so that its error names the right fault.
fn is_transaction(text: &str) -> bool {
    let text = unwrapped(text);
    let is_link = text.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']));
    match text.parse::<Subject>() {
        Ok(_) => false,
        Err(SubjectError::Address(AddressError::Transaction(_))) => true,
        Err(_) => {
            text.contains(['{', '['])
                || !matches!(SafeLink::find(text), Ok(None))
                || (!is_link && text.len() > LONGEST_ADDRESS)
                || Submission::parse(text).is_ok()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_transaction;

    #[test]
    fn addresses_and_transactions_are_told_apart_even_if_malformed() {
        let (address, hash) = (format!("0x{}", "ab".repeat(20)), format!("0x{}", "ab".repeat(32)));
        let addresses = [
            format!("base:{address}"),
            format!("https://etherscan.io/token/{address}"),
            format!("https://dexscreener.com/base/{hash}"),
            "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v".into(),
            "name.eth".into(),
            "0xab12".into(),
        ];
        for text in addresses {
            assert!(!is_transaction(&text), "{text}");
        }
        let transactions = [
            format!("base:{hash}"),
            format!("https://etherscan.io/tx/{hash}"),
            format!("https://app.safe.global/transactions/tx?safe=eth:{address}&id=multisig_{address}_{hash}"),
            format!(r#"{{"to": "{address}""#),
            format!("0x02{}", "ff".repeat(80)),
            hash,
        ];
        for text in transactions {
            assert!(is_transaction(&text), "{text}");
        }
    }
}
