//! Names the custom errors that most reverts carry.

use std::{collections::BTreeMap, sync::LazyLock};

use alloy::{
    dyn_abi::{DynSolValue, ErrorExt},
    json_abi::Error,
    primitives::Selector,
    sol_types::{Revert, SolError},
};
use inquest_engine::text;

use crate::abi::describe_revert;

/// Those of ERC-6093, OpenZeppelin, Solady, Permit2 and Uniswap's router.
const SIGNATURES: [&str; 34] = [
    "ERC20InsufficientBalance(address sender, uint256 balance, uint256 needed)",
    "ERC20InsufficientAllowance(address spender, uint256 allowance, uint256 needed)",
    "ERC20InvalidReceiver(address receiver)",
    "ERC20InvalidSender(address sender)",
    "ERC20InvalidSpender(address spender)",
    "ERC721IncorrectOwner(address sender, uint256 tokenId, address owner)",
    "ERC721InsufficientApproval(address operator, uint256 tokenId)",
    "ERC721InvalidReceiver(address receiver)",
    "ERC721NonexistentToken(uint256 tokenId)",
    "ERC1155InsufficientBalance(address sender, uint256 balance, uint256 needed, uint256 tokenId)",
    "ERC1155InvalidReceiver(address receiver)",
    "ERC1155MissingApprovalForAll(address operator, address owner)",
    "ERC2612ExpiredSignature(uint256 deadline)",
    "ERC2612InvalidSigner(address signer, address owner)",
    "OwnableUnauthorizedAccount(address account)",
    "AccessControlUnauthorizedAccount(address account, bytes32 neededRole)",
    "EnforcedPause()",
    "InvalidInitialization()",
    "ReentrancyGuardReentrantCall()",
    "SafeERC20FailedOperation(address token)",
    "InsufficientAllowance()",
    "InsufficientBalance()",
    "TransferFailed()",
    "TransferFromFailed()",
    "Unauthorized()",
    "AllowanceExpired(uint256 deadline)",
    "InsufficientAllowance(uint256 amount)",
    "InvalidNonce()",
    "InvalidSigner()",
    "SignatureExpired(uint256 signatureDeadline)",
    "TransactionDeadlinePassed()",
    "V2TooLittleReceived()",
    "V3TooLittleReceived()",
    "V4TooLittleReceived(uint256 minAmountOutReceived, uint256 amountReceived)",
];

static ERRORS: LazyLock<BTreeMap<Selector, Error>> =
    LazyLock::new(|| SIGNATURES.into_iter().flat_map(Error::parse).map(|error| (error.selector(), error)).collect());

/// Words that follow "it".
pub(super) fn ending(data: &[u8]) -> String {
    format!("reverted {}", custom(data).map_or_else(|| describe_revert(data), |error| format!("with {error}")))
}

/// For programs: the contract's own text if it gave one, and else ours.
pub(super) fn reason(data: &[u8]) -> String {
    let own = Revert::abi_decode(data).ok().map(|revert| text::foreign(&revert.reason));
    own.or_else(|| custom(data)).unwrap_or_else(|| ending(data))
}

fn custom(data: &[u8]) -> Option<String> {
    let error = ERRORS.get(&Selector::from(data.first_chunk()?))?;
    let shown = |value: &DynSolValue| match value {
        DynSolValue::Address(address) => address.to_string(),
        DynSolValue::Uint(number, _) => number.to_string(),
        other => other.as_word().unwrap_or_default().to_string(),
    };
    let values = error.decode_error(data).ok()?.body;
    let fields = error.inputs.iter().zip(&values).map(|(input, value)| format!("{}: {}", input.name, shown(value)));
    Some(format!("{}({})", error.name, fields.collect::<Vec<_>>().join(", ")))
}

#[test]
fn every_signature_parses() {
    assert_eq!(ERRORS.len(), SIGNATURES.len());
}
