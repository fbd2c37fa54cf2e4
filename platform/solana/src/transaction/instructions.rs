//! Instructions in the order in which they run. Names and fields are those of a node's `jsonParsed`, since a
//! simulation gives inner instructions only in that form.

use inquest_engine::text;
use inquest_policies::SolanaAddress;
use serde_json::{Value, json};
use solana_address::Address;
use solana_compute_budget_interface::ComputeBudgetInstruction;
use solana_message::{AccountKeys, compiled_instruction::CompiledInstruction};
use solana_sdk_ids::{
    address_lookup_table, bpf_loader, bpf_loader_upgradeable, compute_budget, ed25519_program, loader_v4,
    secp256k1_program, secp256r1_program, stake, system_program, vote,
};
use solana_transaction_status::{UiInnerInstructions, UiInstruction, UiParsedInstruction, parse_instruction};
use spl_token_2022_interface::inline_spl_token;

use super::{listed, resolved::Resolved};
use crate::lookup::key;

/// The programs that are known by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Program {
    System,
    Token,
    Token2022,
    AssociatedToken,
    Stake,
    Vote,
    Loader,
    LookupTable,
    ComputeBudget,
    Memo,
    SignatureCheck,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Instruction {
    /// Which of the message's own instructions it is or runs under, from 0.
    pub(super) index: usize,
    /// 0 for the message's own; one more for each call or batch around it.
    pub(super) depth: usize,
    pub(super) program_id: SolanaAddress,
    pub(super) program: Program,
    /// `None` if it was not decoded.
    pub(super) name: Option<String>,
    pub(super) fields: Value,
}

impl Program {
    pub(super) fn of(id: SolanaAddress) -> Self {
        const ASSOCIATED_TOKEN: Address = Address::from_str_const("ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL");
        match Address::from(id.0) {
            system_program::ID => Self::System,
            inline_spl_token::ID => Self::Token,
            spl_token_2022_interface::ID => Self::Token2022,
            ASSOCIATED_TOKEN => Self::AssociatedToken,
            stake::ID => Self::Stake,
            vote::ID => Self::Vote,
            bpf_loader::ID | bpf_loader_upgradeable::ID | loader_v4::ID => Self::Loader,
            address_lookup_table::ID => Self::LookupTable,
            compute_budget::ID => Self::ComputeBudget,
            ed25519_program::ID | secp256k1_program::ID | secp256r1_program::ID => Self::SignatureCheck,
            _ => Self::Unknown,
        }
    }

    fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::System => "System",
            Self::Token => "Token",
            Self::Token2022 => "Token-2022",
            Self::AssociatedToken => "Associated token account",
            Self::Stake => "Stake",
            Self::Vote => "Vote",
            Self::Loader => "Loader",
            Self::LookupTable => "Lookup table",
            Self::ComputeBudget => "Compute budget",
            Self::Memo => "Memo",
            Self::SignatureCheck => "Signature check",
            Self::Unknown => return None,
        })
    }
}

/// The message's instructions, each followed by its inner ones. `None` if those name accounts that it lacks.
pub(super) fn decode(transaction: &Resolved, inner: &[UiInnerInstructions]) -> Option<Vec<Instruction>> {
    let (keys, mut all) = (transaction.keys(), Vec::new());
    for (index, own) in transaction.message.instructions().iter().enumerate() {
        Instruction::compiled(own, &keys)?.place(index, 0, &mut all);
        for called in inner.iter().filter(|set| usize::from(set.index) == index).flat_map(|set| &set.instructions) {
            let (instruction, height) = Instruction::reported(called, &keys)?;
            // The runtime allows a height of 9 at most; old records give none.
            instruction.place(index, height.map_or(1, |height| height.clamp(2, 9) as usize - 1), &mut all);
        }
    }
    Some(all)
}

impl Instruction {
    fn compiled(instruction: &CompiledInstruction, keys: &AccountKeys) -> Option<Self> {
        let id = keys.get(instruction.program_id_index.into())?;
        let accounts = instruction.accounts.iter().map(|index| keys.get((*index).into()).copied().map(key));
        let accounts = accounts.collect::<Option<Vec<_>>>()?;
        let parsed = match *id {
            compute_budget::ID => budget(&instruction.data),
            _ => parse_instruction::parse(id, instruction, keys, None).ok().map(|parsed| parsed.parsed),
        };
        let undecoded = || json!({ "info": { "accounts": accounts, "size": instruction.data.len() } });
        Some(Self::parsed(key(*id), &parsed.unwrap_or_else(undecoded)))
    }

    /// An inner instruction and its stack height, in any of the three forms that nodes use.
    fn reported(instruction: &UiInstruction, keys: &AccountKeys) -> Option<(Self, Option<u32>)> {
        let (program_id_index, accounts, data, height) = match instruction {
            UiInstruction::Parsed(UiParsedInstruction::Parsed(done)) => {
                return Some((Self::parsed(done.program_id.parse().ok()?, &done.parsed), done.stack_height));
            }
            UiInstruction::Parsed(UiParsedInstruction::PartiallyDecoded(raw)) => {
                let index_of = |text: &String| {
                    let address: Address = text.parse().ok()?;
                    u8::try_from(keys.iter().position(|key| *key == address)?).ok()
                };
                let accounts = raw.accounts.iter().map(index_of).collect::<Option<_>>()?;
                (index_of(&raw.program_id)?, accounts, &raw.data, raw.stack_height)
            }
            UiInstruction::Compiled(raw) => (raw.program_id_index, raw.accounts.clone(), &raw.data, raw.stack_height),
        };
        let data = bs58::decode(data).into_vec().ok()?;
        Some((Self::compiled(&CompiledInstruction { program_id_index, accounts, data }, keys)?, height))
    }

    fn parsed(program_id: SolanaAddress, parsed: &Value) -> Self {
        let (program, name, fields) = match parsed {
            Value::String(memo) => (Program::Memo, Some("memo"), json!({ "text": memo })),
            _ => {
                let fields = parsed.get("info").cloned().unwrap_or_else(|| json!({}));
                (Program::of(program_id), parsed.get("type").and_then(Value::as_str), fields)
            }
        };
        Self { index: 0, depth: 0, program_id, program, name: name.map(text::foreign), fields }
    }

    /// Appends it, and after a batch each of its members.
    fn place(self, index: usize, depth: usize, all: &mut Vec<Self>) {
        let members = self.fields.get("instructions").and_then(Value::as_array).filter(|_| self.is("batch"));
        let fields =
            members.map_or_else(|| exact(&self.fields), |members| json!({ "size": members.len().to_string() }));
        let members: Vec<_> = members.into_iter().flatten().map(|one| Self::parsed(self.program_id, one)).collect();
        all.push(Self { index, depth, fields, ..self });
        members.into_iter().for_each(|member| member.place(index, depth + 1, all));
    }

    pub(super) fn is(&self, name: &str) -> bool {
        self.name.as_deref() == Some(name)
    }

    /// The first of these fields that is set. A field inside another is written `outer/inner`.
    pub(super) fn field(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.fields.pointer(&format!("/{name}"))?.as_str())
    }

    pub(super) fn address(&self, names: &[&str]) -> Option<SolanaAddress> {
        self.field(names)?.parse().ok()
    }

    pub(super) fn data(&self) -> Value {
        json!({
            "index": self.index,
            "depth": self.depth,
            "program_id": self.program_id,
            "program": self.program.name(),
            "name": self.name,
            "fields": self.fields,
        })
    }

    pub(super) fn line(&self) -> String {
        let place =
            if self.depth == 0 { format!("{}.", self.index) } else { format!("{}└", "  ".repeat(self.depth)) };
        match (self.program.name(), &self.name) {
            (Some(program), Some(name)) => format!("{place} {program}: {name} {}", shown(&self.fields)),
            (Some(program), None) => format!("{place} {program}: an instruction that is not decoded"),
            (None, _) => format!("{place} Unknown program {}", self.program_id),
        }
    }
}

fn budget(data: &[u8]) -> Option<Value> {
    use ComputeBudgetInstruction::*;
    let (name, field, value) = match solana_borsh::v1::try_from_slice_unchecked(data).ok()? {
        RequestHeapFrame(bytes) => ("requestHeapFrame", "bytes", bytes.into()),
        SetComputeUnitLimit(units) => ("setComputeUnitLimit", "units", units.into()),
        SetComputeUnitPrice(price) => ("setComputeUnitPrice", "microLamports", price),
        SetLoadedAccountsDataSizeLimit(bytes) => ("setLoadedAccountsDataSizeLimit", "bytes", bytes.into()),
        Unused => return None,
    };
    Some(json!({ "type": name, "info": { field: value } }))
}

/// Fields with numbers as decimal strings, texts bounded, and no amounts that went through a double.
fn exact(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::String(text) => text::foreign(text).into(),
        Value::Array(elements) => elements.iter().map(exact).collect(),
        Value::Object(fields) => {
            let is_kept = |name: &str| !(name.starts_with("uiAmount") && fields.contains_key("amount"));
            fields.iter().filter(|(name, _)| is_kept(name)).map(|(name, field)| (name.clone(), exact(field))).collect()
        }
        other => other.clone(),
    }
}

/// Anything but one plain word is quoted, since memos, seeds and names are a stranger's text.
fn shown(value: &Value) -> String {
    match value {
        Value::String(text) if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            text::quoted(text)
        }
        Value::Array(elements) => format!("[{}]", listed(elements.iter().map(shown))),
        Value::Object(fields) => {
            format!("({})", listed(fields.iter().map(|(name, field)| format!("{name}: {}", shown(field)))))
        }
        other => text::shown(other),
    }
}
