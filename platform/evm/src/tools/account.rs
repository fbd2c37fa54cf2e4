use alloy::primitives::Address;
use futures::FutureExt;
use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Cited, Reader};
use inquest_policies::is_precompile;
use serde_json::json;

use super::{ADDRESS, describe, ether};
use crate::control::is_nobody;

/// EIP-7702: an account whose code is these bytes and an address is still held by its key.
const DELEGATION_PREFIX: [u8; 3] = [0xef, 0x01, 0x00];

pub(super) fn tool() -> Tool {
    let output = Shape::record([
        ("address", ValueType::Address),
        ("kind", ValueType::String),
        ("balance", ValueType::Uint256),
        ("nonce", ValueType::Uint256),
        ("code_size", ValueType::Uint256),
        ("delegate", ValueType::Address),
        ("exists", ValueType::Boolean),
        ("is_contract", ValueType::Boolean),
        ("is_wallet", ValueType::Boolean),
    ]);
    Tool {
        description: describe(
            "evm.account",
            2,
            "Tells a wallet from a contract, and gives its balance.",
            &[ADDRESS],
            output,
        ),
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

/// The code that an EIP-7702 account runs.
pub(crate) fn delegate_of(code: &[u8]) -> Option<Address> {
    code.strip_prefix(&DELEGATION_PREFIX)?.try_into().ok()
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let address = arguments.evm_address("address")?;
    let Cited { value: account, cites } = reader.account(address).await?;
    let delegate = delegate_of(&account.code);
    let exists = !account.balance.is_zero() || account.nonce > 0 || !account.code.is_empty();
    let holding = ether(account.balance);
    let is_keyless = is_nobody(address);
    let label = reader.network().label(address.into());
    let label = label.or(is_precompile(&address.into()).then_some("an address reserved for the chain itself"));
    let (kind, title) = match (delegate, label) {
        (Some(delegate), _) => {
            ("delegated", format!("A wallet holding {holding}, which its key has set to run the code of {delegate}"))
        }
        (None, _) if !account.code.is_empty() => ("contract", format!("A contract holding {holding}")),
        (None, label) if is_keyless => {
            let label = label.unwrap_or("a burn address");
            ("eoa", format!("This is {label}, to which nobody holds a key; it holds {holding}"))
        }
        (None, Some(label)) => ("eoa", format!("This is {label}; it holds {holding}")),
        (None, None) if exists => ("eoa", format!("A wallet holding {holding}")),
        (None, None) => ("eoa", "An address with no code, no ETH and no transaction sent on this network".to_owned()),
    };
    let detail = match kind {
        "contract" => format!("{} of code", text::count(account.code.len(), "byte")),
        _ if is_keyless => "It is no wallet: what is sent to it cannot be sent on".to_owned(),
        _ => format!("Nonce {}", account.nonce),
    };
    delegate
        .into_iter()
        .for_each(|delegate| reader.admit(delegate, format!("the EIP-7702 delegate of {address}"), &cites));
    let value = json!({
        "address": address.to_string(),
        "kind": kind,
        "balance": account.balance.to_string(),
        "nonce": account.nonce,
        "code_size": account.code.len(),
        "delegate": delegate.map(|delegate| delegate.to_string()),
        "exists": exists,
        "is_contract": kind == "contract",
        "is_wallet": kind != "contract" && !is_keyless,
    });
    let finding =
        Finding::found("evm.account", Severity::Info, title, &cites).with_details([detail]).with_data(value.clone());
    Ok(Output { value, findings: vec![finding] })
}
