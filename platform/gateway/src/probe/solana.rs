//! The questions for a Solana node.

use inquest_policies::{Family, SolanaAddress};
use solana_message::{Address, VersionedMessage, legacy, v0::LoadedAddresses};

use super::{Ability, Examination, Extent, Head, Miss, Probe, timed};
use crate::{
    answer::Answer,
    read::Read,
    wire::{self, solana_query::Query, solana_simulation::Trial},
};

/// An address without an account or a history.
const UNUSED: SolanaAddress = SolanaAddress(*b"inquest doctor probe, unused key");
const CLOCK: Address = Address::from_str_const("SysvarC1ock11111111111111111111111111111111");
const TOKEN_PROGRAM: Address = Address::from_str_const("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
/// What a node that serves the method says of an address that is no mint. Asking of a real mint would make it scan.
const NO_SUCH_MINT: [&str; 2] = ["could not find mint", "not a token mint"];

pub(super) async fn examine(probe: Probe<'_>) -> Result<Examination, Miss> {
    let (head, latency) = timed(head(probe)).await;
    let head = head?;
    let serves = |query| probe.serves(Read::SolanaQuery(query), None);
    let message = VersionedMessage::Legacy(legacy::Message::new(&[], Some(&Address::new_from_array(UNUSED.0))));
    let (batches, largest, token_accounts, signatures, transactions, simulation) = futures::join!(
        probe.batches(Family::Solana),
        largest_accounts(probe),
        serves(Query::TokenAccounts { owner: UNUSED, program: SolanaAddress(TOKEN_PROGRAM.to_bytes()) }),
        serves(Query::Signatures { address: UNUSED, limit: 1 }),
        transactions(probe),
        probe.serves(Read::SolanaSimulation(Trial::new(&message, &LoadedAddresses::default())), None),
    );
    let abilities = vec![
        (Ability::Batches, batches),
        (Ability::LargestAccounts, largest),
        (Ability::TokenAccounts, token_accounts),
        (Ability::Signatures, signatures),
        (Ability::Transactions, transactions),
        (Ability::SolanaSimulation, simulation),
    ];
    Ok(Examination { latency, head, abilities })
}

/// From the clock's account, whose fifth number is the time.
async fn head(probe: Probe<'_>) -> Result<Head, Miss> {
    let answer = probe.read(&Read::SolanaAccounts(vec![SolanaAddress(CLOCK.to_bytes())]), None).await?;
    let Answer::SolanaAccounts(read) = answer else { return Err(wire::malformed().into()) };
    let time = read.accounts.iter().flatten().find_map(|clock| clock.data.as_chunks().0.get(4).copied());
    let time = time.ok_or_else(|| Miss::Refused("the node does not have the clock's account".into()))?;
    Ok(Head { number: read.slot, timestamp: i64::from_le_bytes(time) })
}

async fn largest_accounts(probe: Probe<'_>) -> Result<Extent, Miss> {
    match probe.serves(Read::SolanaQuery(Query::LargestAccounts { mint: UNUSED }), None).await {
        Err(Miss::Refused(said)) if NO_SUCH_MINT.iter().any(|words| said.to_lowercase().contains(words)) => {
            Ok(Extent::Full)
        }
        answer => answer,
    }
}

/// A node that keeps history answers `null` for a signature that it does not know, and any other refuses.
async fn transactions(probe: Probe<'_>) -> Result<Extent, Miss> {
    let signature = bs58::encode([UNUSED.0, UNUSED.0].concat()).into_string();
    probe.ask(Query::Transaction(signature).request()).await.map(|_| Extent::Full)
}
