//! Approvals and changes of control as instructions state them, for when the accounts cannot be compared.

use inquest_policies::SolanaAddress;
use solana_sdk_ids::system_program;

use super::{
    controls::{
        self, Control, DATA_SIZE, DELEGATE, FROZEN, Grant, IMPLEMENTATION, OF_EXTENSIONS, OWNER, PAUSED, PROGRAM,
    },
    instructions::{Instruction, Program},
};

/// What stands once all the instructions have run.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Stated {
    pub(super) grants: Vec<Grant>,
    pub(super) controls: Vec<Control>,
}

/// One instruction's word on one control: the field of the account, the control, and its values before and after.
/// The value before is known only where no one but its holder could have signed.
type Setting<'a> = (&'static [&'static str], &'static str, Option<&'a str>, Option<&'a str>);

const SIGNER: &[&str] = &["authority", "multisigAuthority"];
const MINT: &[&str] = &["mint"];
const STAKE: &[&str] = &["stakeAccount"];
const TRUE: Option<&str> = Some("true");

impl Stated {
    /// `slot` is that in which the instructions ran, if they did.
    pub(super) fn of(instructions: &[Instruction], slot: Option<u64>) -> Self {
        let (mut stated, code) = (Self::default(), slot.map_or_else(|| "new code".into(), controls::deployment));
        let system = system_program::ID.to_string();
        for instruction in instructions {
            let is_new = instruction.name.as_ref().is_some_and(|name| is_creation(name));
            for (account, what, before, after) in settings(instruction, &code, &system) {
                let Some(address) = instruction.address(account) else { continue };
                let [before, after] = [before, after].map(|value| controls::unless_unset(what, value?));
                if !is_new || after.is_some() {
                    stated.set(Control { address, what, before, after, is_new });
                }
            }
            if let Some(grant) = grant(instruction) {
                stated.end_delegation(grant.account);
                stated.controls.retain(|control| (control.address, control.what) != (grant.account, DELEGATE));
                stated.grants.extend((grant.amount > 0).then_some(grant));
            }
        }
        // Room that is made for a program or a nonce breaks no wallet.
        let is_taken = |control: &&Control| {
            [PROGRAM, "nonce_authority"].contains(&control.what) && control.before != control.after
        };
        let taken: Vec<_> = stated.controls.iter().filter(is_taken).map(|control| control.address).collect();
        stated.controls.retain(|control| control.what != DATA_SIZE || !taken.contains(&control.address));
        stated.controls.retain(|Control { what, before, after, is_new, .. }| {
            let is_before_unknown = before.is_none() && !is_new && ![FROZEN, PAUSED].contains(what);
            before != after || is_before_unknown
        });
        stated
    }

    fn set(&mut self, control: Control) {
        if [OWNER, DELEGATE].contains(&control.what) {
            self.end_delegation(control.address);
        }
        match self
            .controls
            .iter_mut()
            .find(|earlier| (earlier.address, earlier.what) == (control.address, control.what))
        {
            Some(earlier) => earlier.after = control.after,
            None => self.controls.push(control),
        }
    }

    fn end_delegation(&mut self, account: SolanaAddress) {
        self.grants.retain(|grant| grant.account != account);
    }
}

fn is_creation(name: &str) -> bool {
    name.starts_with("initialize") || ["deployWithMaxDataLen", "createLookupTable"].contains(&name)
}

fn grant(instruction: &Instruction) -> Option<Grant> {
    let is_token = matches!(instruction.program, Program::Token | Program::Token2022);
    if !is_token || !(instruction.is("approve") || instruction.is("approveChecked")) {
        return None;
    }
    Some(Grant {
        account: instruction.address(&["source"])?,
        owner: instruction.address(&["owner", "multisigOwner"])?,
        spender: instruction.address(&["delegate"])?,
        mint: instruction.address(MINT),
        amount: instruction.field(&["amount", "tokenAmount/amount"])?.parse().ok()?,
    })
}

fn settings<'a>(instruction: &'a Instruction, code: &'a str, system: &'a str) -> Vec<Setting<'a>> {
    use Program::{Loader, LookupTable, Stake, System, Token, Token2022, Vote};
    let field = |names: &[&str]| instruction.field(names);
    let (signer, new) = (field(SIGNER), field(&["newAuthority", "newAuthorized"]));
    match (instruction.program, instruction.name.as_deref().unwrap_or_default()) {
        (Token | Token2022, name) => token_settings(instruction, name),
        (System, "allocate" | "allocateWithSeed" | "createAccount" | "createAccountWithSeed")
            if field(&["owner"]).is_none_or(|owner| owner == system) && field(&["space"]) != Some("0") =>
        {
            vec![(&["account", "newAccount"], DATA_SIZE, None, field(&["space"]))]
        }
        (System, "assign" | "assignWithSeed" | "allocateWithSeed") => {
            vec![(&["account"], PROGRAM, Some(system), field(&["owner"]))]
        }
        (System, "initializeNonce") => vec![(&["nonceAccount"], "nonce_authority", None, field(&["nonceAuthority"]))],
        (System, "authorizeNonce") => vec![(&["nonceAccount"], "nonce_authority", field(&["nonceAuthority"]), new)],
        (Stake | Vote, name) if name.starts_with("authorize") => {
            let account = &["stakeAccount", "voteAccount"];
            match field(&["authorityType"]) {
                Some("Withdrawer") => vec![(account, "withdraw_authority", signer, new)],
                Some("Staker") => vec![(account, "stake_authority", None, new)],
                _ => vec![(account, "vote_authority", None, new)],
            }
        }
        (Stake, "initialize" | "initializeChecked" | "setLockup" | "setLockupChecked") => {
            let fields: [(_, &[_]); 5] = [
                ("stake_authority", &["authorized/staker", "staker"]),
                ("withdraw_authority", &["authorized/withdrawer", "withdrawer"]),
                ("lockup_custodian", &["lockup/custodian"]),
                ("lockup_time", &["lockup/unixTimestamp"]),
                ("lockup_epoch", &["lockup/epoch"]),
            ];
            fields.into_iter().filter_map(|(what, names)| Some((STAKE, what, None, Some(field(names)?)))).collect()
        }
        (Stake, "delegate") => vec![(STAKE, "validator", None, field(&["voteAccount"]))],
        (Vote, "updateValidatorIdentity") => {
            vec![(&["voteAccount"], "validator_identity", None, field(&["newValidatorIdentity"]))]
        }
        (Loader, "setAuthority" | "setAuthorityChecked") => vec![(&["account"], "upgrade_authority", signer, new)],
        (Loader, "upgrade") => vec![(&["programDataAccount"], IMPLEMENTATION, None, Some(code))],
        (Loader, "deployWithMaxDataLen") => vec![
            (&["programDataAccount"], IMPLEMENTATION, None, Some(code)),
            (&["programDataAccount"], "upgrade_authority", None, signer),
        ],
        (Loader, "close") if field(&["programAccount"]).is_some() => vec![(&["account"], IMPLEMENTATION, None, None)],
        (LookupTable, "createLookupTable") => {
            vec![(&["lookupTableAccount"], "table_authority", None, field(&["lookupTableAuthority"]))]
        }
        (LookupTable, "freezeLookupTable") => {
            vec![(&["lookupTableAccount"], "table_authority", field(&["lookupTableAuthority"]), None)]
        }
        _ => Vec::new(),
    }
}

fn token_settings<'a>(instruction: &'a Instruction, name: &str) -> Vec<Setting<'a>> {
    let field = |names: &[&str]| instruction.field(names);
    let of_mint = |what, name| (MINT, what, None, field(&[name]));
    let (signer, new) = (field(SIGNER), field(&["newAuthority"]));
    match name {
        "setAuthority" => {
            let (what, before) = match field(&["authorityType"]) {
                Some("accountOwner") => (OWNER, signer),
                // Where none is set, the owner signs.
                Some("closeAccount") => ("close_authority", None),
                Some("mintTokens") => ("mint_authority", signer),
                Some("freezeAccount") => ("freeze_authority", signer),
                other => {
                    let known = OF_EXTENSIONS.into_iter().find(|(.., name)| other.is_some() && *name == other);
                    (known.map_or("authority", |(what, ..)| what), signer)
                }
            };
            vec![(&["account", "mint"], what, before, new)]
        }
        "revoke" => vec![(&["source"], DELEGATE, None, None)],
        "freezeAccount" => vec![(&["account"], FROZEN, None, TRUE)],
        "thawAccount" => vec![(&["account"], FROZEN, TRUE, None)],
        "pause" => vec![(MINT, PAUSED, None, TRUE)],
        "resume" => vec![(MINT, PAUSED, TRUE, None)],
        "setTransferFee" => vec![of_mint("transfer_fee_bps", "transferFeeBasisPoints")],
        "updateTransferHook" => vec![of_mint("transfer_hook_program", "programId")],
        "updateTokenMetadataAuthority" => vec![(&["metadata"], "metadata_authority", field(&["updateAuthority"]), new)],
        "updateTokenGroupAuthority" => vec![(&["group"], "group_authority", field(&["updateAuthority"]), new)],
        "initializeMint" | "initializeMint2" => {
            vec![of_mint("mint_authority", "mintAuthority"), of_mint("freeze_authority", "freezeAuthority")]
        }
        "initializePermanentDelegate" => vec![of_mint("permanent_delegate", "delegate")],
        "initializeMintCloseAuthority" => vec![of_mint("close_authority", "newAuthority")],
        "initializePausableConfig" => vec![of_mint("pause_authority", "authority")],
        "initializeTransferHook" => {
            vec![of_mint("transfer_hook_authority", "authority"), of_mint("transfer_hook_program", "programId")]
        }
        "initializeTransferFeeConfig" => vec![
            of_mint("transfer_fee_authority", "transferFeeConfigAuthority"),
            of_mint("withheld_fee_authority", "withdrawWithheldAuthority"),
            of_mint("transfer_fee_bps", "transferFeeBasisPoints"),
        ],
        _ => Vec::new(),
    }
}
