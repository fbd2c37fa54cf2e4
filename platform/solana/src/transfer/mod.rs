//! `solana.transfer`: has the node simulate a transfer from a real holder to a new account.

mod hook;

use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::{Reader, SolanaSimulation};
use serde_json::{Value, json};
use solana_address::Address;
use solana_instruction::error::InstructionError;
use solana_message::{Message, VersionedMessage, v0::LoadedAddresses};
use solana_transaction_error::TransactionError;
use spl_associated_token_account_interface::{
    address::get_associated_token_address_with_program_id, instruction::create_associated_token_account,
};
use spl_token_2022_interface::{
    error::TokenError,
    extension::{BaseStateWithExtensions, transfer_hook::TransferHook},
    instruction::transfer_checked,
};

use crate::{
    holders::{Census, Held, Holder, HolderKind, bps, share, spendable},
    lookup::{Lookup, key},
    mint::Token,
    subject::{self, Subject},
    token::{MintState, TokenState, is_wrapped_sol},
};

const CHECK: &str = "solana.transfer";
const QUESTION: &str = "Whether a holder can transfer it";
/// The first instruction opens the receiving account.
const TRANSFER_POSITION: u8 = 1;
const FIELDS: [(&str, ValueType); 7] = [
    ("success", ValueType::Boolean),
    ("holder", ValueType::Address),
    ("sent", ValueType::Uint256),
    ("received", ValueType::Uint256),
    ("fee_bps", ValueType::Uint256),
    ("error", ValueType::String),
    ("slot", ValueType::Uint256),
];

/// One simulated transfer.
struct Trial {
    holder: Address,
    sent: u64,
    slot: u64,
    /// What arrived, or why the token refused.
    outcome: Result<u64, String>,
}

pub(crate) fn tool() -> Tool {
    let summary = "Simulates a transfer of a token by one of its real holders, and measures what arrives.";
    subject::tool(CHECK, 1, summary, Shape::record(FIELDS), |reader, arguments| Box::pin(run(reader, arguments)))
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let mint = subject.mint()?;
    let nothing: Value = FIELDS.into_iter().map(|(name, _)| (name, Value::Null)).collect();
    if mint.base.supply == 0 && !is_wrapped_sol(subject.address) {
        return Ok(Output::value(nothing));
    }
    let mut lookup = Lookup::new(&reader, &subject);
    Ok(match Trial::run(&mut lookup, &subject, &mint).await {
        Ok(trial) => {
            let finding = trial.finding(&lookup, mint.base.decimals);
            Output { value: finding.data().clone(), findings: vec![finding] }
        }
        Err(error) => Output { value: nothing, findings: vec![Finding::not_checked(CHECK, QUESTION, error)] },
    })
}

impl Trial {
    async fn run(lookup: &mut Lookup<'_>, subject: &Subject, mint: &MintState<'_>) -> Result<Self, StepError> {
        let Census { holders, .. } = Census::take(lookup, subject.address).await?;
        let token = Token::decode(subject).map_err(|reason| lookup.error(reason))?;
        let authorities: Vec<_> = token.iter().flat_map(Token::authorities).map(|(address, _)| address).collect();
        let (holder, source) = choose_sender(&holders, &authorities)
            .ok_or_else(|| lookup.error("no holder that can sign a transaction was found"))?;
        // Signatures are not checked, so the richest account at hand pays.
        let accounts = lookup.accounts(authorities, &format!("an authority of {}", subject.address)).await?;
        let purses = accounts.iter().map(|(address, account)| (spendable(account), *address));
        let purses = purses.chain(holders.iter().map(|holder| (holder.spendable, holder.owner)));
        let (_, payer) = purses
            .max()
            .filter(|(lamports, _)| *lamports > 0)
            .ok_or_else(|| lookup.error("none of its holders and authorities has SOL for the fee"))?;

        let program = subject.account.as_ref().map(|account| Address::from(account.owner.0)).unwrap_or_default();
        // The slot is in the seed so that nobody can prepare the recipient's account.
        let recipient = Address::find_program_address(&[b"inquest", &subject.slot.to_le_bytes()], &subject.address).0;
        let destination = get_associated_token_address_with_program_id(&recipient, &subject.address, &program);
        let open = create_associated_token_account(&payer, &recipient, &subject.address, &program);
        let sent = source.amount.div_ceil(2);
        let mut transfer = transfer_checked(
            &program,
            &source.address,
            &subject.address,
            &destination,
            &holder,
            &[],
            sent,
            mint.base.decimals,
        )
        .map_err(|error| lookup.error(error.to_string()))?;
        if let Some(hook) = mint.get_extension::<TransferHook>().ok().and_then(|hook| hook.program_id.get()) {
            hook::add_accounts(lookup, &mut transfer, [hook, subject.address], sent).await?;
        }
        let message = Message::new(&[open, transfer], Some(&payer));
        lookup.admit(
            message.account_keys.iter().copied(),
            &format!("part of a simulated transfer of {}", subject.address),
        );
        let simulation =
            lookup.reader.solana_simulate(&VersionedMessage::Legacy(message), &LoadedAddresses::default()).await?;
        let simulation = lookup.note(simulation);
        let outcome = outcome(&simulation, destination).map_err(|reason| lookup.error(reason))?;
        Ok(Self { holder, sent, slot: simulation.slot, outcome })
    }

    fn finding(&self, lookup: &Lookup<'_>, decimals: u8) -> Finding {
        let kept = self.outcome.as_ref().ok().map(|received| self.sent.saturating_sub(*received));
        let (severity, title) = match (&self.outcome, kept) {
            (Err(error), _) => (Severity::High, format!("A holder's transfer to a new account fails: {error}")),
            (_, None | Some(0)) => (Severity::Info, "A holder's transfer arrives in full".into()),
            (_, Some(kept)) => {
                let share = share(kept, self.sent);
                (Severity::Low, format!("A holder's transfer arrives with {share} taken as a fee"))
            }
        };
        let method = format!(
            "The node simulated {} sending {}, with signature checks off. Nothing was broadcast, and a transfer is not a sale.",
            self.holder,
            text::amount(self.sent, decimals)
        );
        Finding::found(CHECK, severity, title, &lookup.cites).with_details([method]).with_data(json!({
            "success": self.outcome.is_ok(),
            "holder": self.holder.to_string(),
            "sent": self.sent.to_string(),
            "received": self.outcome.as_ref().ok().map(ToString::to_string),
            "fee_bps": kept.map(|kept| bps(kept, self.sent)),
            "error": self.outcome.as_ref().err(),
            "slot": self.slot,
        }))
    }
}

/// The largest wallet that is not frozen. Rules may exempt the issuer, so its own accounts come last.
fn choose_sender(holders: &[Holder], authorities: &[Address]) -> Option<(Address, Held)> {
    let signers = holders.iter().filter(|holder| !matches!(holder.kind, HolderKind::Burn | HolderKind::Multisig));
    let accounts = signers.flat_map(|holder| holder.accounts.iter().map(move |held| (holder, *held)));
    let best = accounts.min_by_key(|(holder, held)| {
        (authorities.contains(&holder.owner), holder.kind != HolderKind::Wallet, held.is_frozen)
    });
    best.map(|(holder, held)| (holder.owner, held))
}

/// Fails where the simulation says nothing of the token.
fn outcome(simulation: &SolanaSimulation, destination: Address) -> Result<Result<u64, String>, String> {
    let Some(failure) = &simulation.error else {
        return match simulation.accounts.get(&key(destination)).and_then(Option::as_ref).and_then(TokenState::of) {
            Some(TokenState::Account(received)) => Ok(Ok(received.amount)),
            _ => Err("the node did not return the receiving account".into()),
        };
    };
    let Some(TransactionError::InstructionError(TRANSFER_POSITION, error)) = failure.known() else {
        return Err(format!("the simulation failed outside the transfer: {failure}"));
    };
    let is_nested = simulation.logs.iter().filter(|line| line.contains(" failed: ")).count() > 1;
    match error {
        InstructionError::Custom(code) if !is_nested => match TokenError::try_from(code) {
            Ok(TokenError::InsufficientFunds) => Err("the holder's balance fell while it was read".into()),
            Ok(known) => Ok(Err(known.to_string())),
            Err(_) => Ok(Err(error.to_string())),
        },
        _ if is_nested => Ok(Err(format!("its transfer hook refuses it, with {error}"))),
        _ => Ok(Err(error.to_string())),
    }
}
