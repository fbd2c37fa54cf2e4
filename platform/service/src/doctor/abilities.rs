//! A node's abilities in words, and what a user loses without each.

use inquest_engine::text::count;
use inquest_gateway::{Ability, Extent, Miss};

use super::{Checkup, Measure, Works};

pub(super) const PROOFS: (&str, &str) = ("proofs", "Proofs");
const SIMULATION: (&str, &str) = ("simulation", "Simulation");

pub(super) fn checkup(ability: Ability, answer: Result<Extent, Miss>) -> Checkup {
    let (name, in_full, without) = words(ability);
    let check = match answer {
        Ok(Extent::Full) => Checkup::new(name, Works::Yes, in_full),
        Ok(Extent::UpTo(limit)) => {
            let (detail, consequence) = limited(ability, limit as usize);
            Checkup::new(name, Works::Partly, detail).or_else(consequence).measuring(Measure::Limit { limit })
        }
        Err(Miss::Refused(reason)) => Checkup::new(name, Works::No, reason).or_else(without),
        Err(Miss::Down(reason) | Miss::Unclear(reason)) => Checkup::new(name, Works::Unknown, reason),
    };
    Checkup { needed: ability == Ability::ReadsByHash, ..check }
}

/// Its names, what is said when it works, and what follows when it does not.
fn words(ability: Ability) -> ((&'static str, &'static str), &'static str, &'static str) {
    match ability {
        Ability::ReadsByHash => (
            ("reads_by_hash", "Reads by block hash"),
            "a run can keep to one block",
            "Every read names its block by hash, so this node answers none.",
        ),
        Ability::Batches => (
            ("batches", "Batches"),
            "it takes the size that runs send",
            "Each request travels alone. Reports say the same, and take longer.",
        ),
        Ability::StateOverrides => (
            ("state_overrides", "State overrides"),
            "hundreds of reads travel as one",
            "Each slot is a request of its own, so a token's report is slow, and may run out of time or requests.",
        ),
        Ability::AccessLists => (
            ("access_lists", "Access lists"),
            "`inspect` learns at once what to fetch",
            "`inspect` gives the same result, in more round trips.",
        ),
        Ability::Proofs => (PROOFS, "they lead to the newest block's hash", "--prove needs another upstream."),
        Ability::OldState => (
            ("old_state", "Old state"),
            "back to block 1",
            "--block works only for the newest blocks, and an older transaction is shown from its receipt alone.",
        ),
        Ability::LogRanges => (
            ("log_ranges", "Log ranges"),
            "the whole chain in one request",
            "Holders, holdings, approvals and members of roles are incomplete, and reports say so.",
        ),
        Ability::LogsOfAnyContract => (
            ("logs_of_any_contract", "Logs of any contract"),
            "a wallet's tokens can be found",
            "A wallet's holdings and approvals cover only well-known tokens.",
        ),
        Ability::EvmSimulation => (
            SIMULATION,
            "eth_simulateV1",
            "A transaction that reaches native code, such as a B20 token, is not checked. All others run locally.",
        ),
        Ability::LargestAccounts => (
            ("largest_accounts", "Largest holders"),
            "getTokenLargestAccounts",
            "A mint's holders come from its last transactions, and the largest are not checked.",
        ),
        Ability::TokenAccounts => (
            ("token_accounts", "A wallet's tokens"),
            "getTokenAccountsByOwner",
            "A wallet's holdings and delegates are not checked.",
        ),
        Ability::Signatures => (
            ("signatures", "An address's history"),
            "getSignaturesForAddress",
            "The multisig behind a vault, and Raydium AMM pools, are not found.",
        ),
        Ability::Transactions => (
            ("transactions", "Past transactions"),
            "getTransaction",
            "A signature cannot be inspected. The multisig behind a vault, and Raydium AMM pools, are not found.",
        ),
        Ability::SolanaSimulation => (
            SIMULATION,
            "simulateTransaction",
            "`inspect` cannot tell what a transaction would do, and no transfer of a token is tried.",
        ),
    }
}

fn limited(ability: Ability, limit: usize) -> (String, &'static str) {
    match ability {
        Ability::Batches => (
            format!("it takes {} at once, and refused more", count(limit, "request")),
            "Runs adapt to that. Setting its batch_size saves each a refusal.",
        ),
        Ability::OldState => (
            format!("{} back, and not as far as was asked next", count(limit, "block")),
            "An older --block may fail, and an older transaction be shown from its receipt alone.",
        ),
        _ => (
            format!("{} in one request", count(limit, "block")),
            "Holders, holdings and approvals are looked for in the newest 3 to 10 such ranges, and reports say so.",
        ),
    }
}
