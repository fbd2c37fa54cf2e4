//! Signatures that approve or move tokens.

use alloy::primitives::{Address, U256};

use super::{Fields, Meaning};
use crate::transaction::{
    effects::{Approval, Extent},
    inspection::{CHANGES, Inspection},
};

const ERC_2612: &str = "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)";
const DAI: &str = "Permit(address holder,address spender,uint256 nonce,uint256 expiry,bool allowed)";
const ERC_4494: &str = "Permit(address spender,uint256 tokenId,uint256 nonce,uint256 deadline)";
const ERC_3009_FIELDS: &str =
    "(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)";
const DETAILS: &str = "PermitDetails(address token,uint160 amount,uint48 expiration,uint48 nonce)";
const ALLOWANCES: [&str; 2] = [
    "PermitSingle(PermitDetails details,address spender,uint256 sigDeadline)",
    "PermitBatch(PermitDetails[] details,address spender,uint256 sigDeadline)",
];
const PERMISSIONS: &str = "TokenPermissions(address token,uint256 amount)";
/// How each begins. The application writes the rest of those with a witness.
const TRANSFERS: [&str; 4] = [
    "PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline)",
    "PermitBatchTransferFrom(TokenPermissions[] permitted,address spender,uint256 nonce,uint256 deadline)",
    "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,",
    "PermitBatchWitnessTransferFrom(TokenPermissions[] permitted,address spender,uint256 nonce,uint256 deadline,",
];

/// Adds the approvals of a message of the type `kind`, if that is a permit.
pub(super) fn explain(
    kind: &str,
    contract: Address,
    fields: Fields<'_>,
    inspection: &mut Inspection,
) -> Option<Meaning> {
    let (signer, spender) = (inspection.subject, fields.address("spender"));
    let (name, deadline, approvals) = match kind {
        ERC_2612 => {
            let approval =
                Approval::new("permit", fields.address("owner"), contract, spender?, fields.number("value")?);
            ("a permit", fields.number("deadline"), vec![approval])
        }
        DAI => {
            let amount = if fields.get("allowed")?.0.as_bool()? { U256::MAX } else { U256::ZERO };
            let approval = Approval::new("permit", fields.address("holder"), contract, spender?, amount);
            let expiry = fields.number("expiry").map(|expiry| if expiry.is_zero() { U256::MAX } else { expiry });
            ("a permit in DAI's form", expiry, vec![approval])
        }
        ERC_4494 => {
            let approval = Approval::new("permit", signer, contract, spender?, U256::ONE);
            let extent = Extent::Id(fields.number("tokenId")?);
            ("a permit for an NFT", fields.number("deadline"), vec![Approval { extent, ..approval }])
        }
        _ if matches!(
            kind.strip_suffix(ERC_3009_FIELDS),
            Some("TransferWithAuthorization" | "ReceiveWithAuthorization")
        ) =>
        {
            let (from, to) = (fields.address("from"), fields.address("to")?);
            let approval = Approval::new("transfer", from, contract, to, fields.number("value")?);
            ("an authorization for one transfer", fields.number("validBefore"), vec![approval])
        }
        _ if kind.strip_suffix(DETAILS).is_some_and(|root| ALLOWANCES.contains(&root)) => {
            let approval = |details: Fields<'_>| {
                // Permit2 reads zero as the block in which the signature is used.
                let expiration = Some(details.number("expiration")?.saturating_to()).filter(|seconds| *seconds != 0);
                let approval =
                    Approval::new("permit2", signer, details.address("token")?, spender?, details.number("amount")?);
                Some(Approval { expiration, ..approval })
            };
            let approvals = fields.get("details")?.records().into_iter().map(approval).collect::<Option<_>>()?;
            ("a Permit2 allowance", fields.number("sigDeadline"), approvals)
        }
        _ if TRANSFERS.iter().any(|start| kind.starts_with(start)) && kind.contains(&format!("){PERMISSIONS}")) => {
            let approval = |permitted: Fields<'_>| {
                Some(Approval::new(
                    "permit2_transfer",
                    signer,
                    permitted.address("token")?,
                    spender?,
                    permitted.number("amount")?,
                ))
            };
            let approvals = fields.get("permitted")?.records().into_iter().map(approval).collect::<Option<Vec<_>>>()?;
            if kind.split('(').next()?.contains("Witness") {
                inspection.leave_open(
                    CHANGES,
                    "What the signer gets in return",
                    "only the spender's code enforces the witness",
                );
            }
            let name = match approvals.len() {
                ..=1 => "a Permit2 permit for one transfer, to whomever the spender picks",
                _ => "a Permit2 permit for several transfers, which add up, to whomever the spender picks",
            };
            (name, fields.number("deadline"), approvals)
        }
        _ => return None,
    };
    inspection.approvals.extend::<Vec<_>>(approvals);
    Some(Meaning { name, deadline, lines: Vec::new() })
}
