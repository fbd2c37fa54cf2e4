//! EIP-712 messages, cut down to what a signature would cover.

use alloy::{
    dyn_abi::{DynSolType, Eip712Domain, Eip712Types, PropertyDef, Resolver, TypedData},
    primitives::{Address, U256},
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    safe,
    values::{Dialect, any_address, check_type_names, normalise},
};
use crate::{
    Submission, TypedMessage,
    error::{Result, refuse, refuse_with},
    fields::{Fields, number, text, word},
    json,
};

const DOMAIN: &str = "EIP712Domain";
/// A Safe transaction's 128 KiB of call data fit. Hashing takes time in proportion to both sizes.
const MAX_BYTES: usize = 300 << 10;
const MAX_TYPES_BYTES: usize = 16 << 10;
/// The most fields that a type may have once those of its inner types are counted; a few lines can ask for billions.
const MAX_EXPANDED_FIELDS: usize = 2000;
const MAX_DEPTH: usize = 16;
/// Before Safe 1.0.0, `baseGas` was `dataGas`.
const SAFE_TYPE: &str = "SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,\
    uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce)";

pub(crate) fn read(value: &Value, signer: Option<Address>) -> Result<Submission> {
    if let Value::String(text) = value {
        return json::parse(text).and_then(|inner| Fields::of(&inner).and_then(|_| read(&inner, signer)));
    }
    if value.is_array() {
        return refuse_with("this is typed data of version 1, which is not EIP-712", "Inquest reads versions 3 and 4");
    }
    if value.to_string().len() > MAX_BYTES {
        return refuse("the typed data is too large: the limit is 300 KiB");
    }
    let fields = Fields::of(value)?;
    let mut types = fields.require(&["types"], types)?;
    let declared = types.get(DOMAIN).cloned().unwrap_or_default();
    let domain =
        domain(value.get("domain").unwrap_or(&Value::Null), &declared).map_err(|error| error.within("domain"))?;
    types.retain(|name, fields| name != DOMAIN || !fields.is_empty());
    let primary_type =
        fields.get(&["primaryType"], text)?.map_or_else(|| unused_type(&types), |name| Ok(name.into()))?;
    if !types.contains_key(&primary_type) {
        return refuse("`primaryType` is not among `types`");
    }
    count_fields(&types, &primary_type, 0, &mut 0)?;
    let resolver = Resolver::from(types);
    let ty = resolver.resolve(&primary_type).or_else(|cause| refuse(format!("the types do not resolve: {cause}")))?;
    let message = match (primary_type.as_str(), &ty) {
        (DOMAIN, _) => Map::new().into(),
        (_, DynSolType::CustomStruct { .. }) => {
            fields.require(&["message", "value"], |message| normalise(&ty, message, Dialect::TypedData))?
        }
        _ => return refuse("`primaryType` has the name of a built-in type"),
    };
    let data = TypedData { domain, resolver, primary_type, message };
    let is_safes = data.encode_type().is_ok_and(|encoded| encoded.replace("dataGas", "baseGas") == SAFE_TYPE);
    match data.domain {
        Eip712Domain { name: None, version: None, salt: None, chain_id, verifying_contract: Some(safe) }
            if is_safes =>
        {
            let chain_id = chain_id.map(|id| id.saturating_to());
            Ok(Submission::Safe(safe::transaction(&Fields::of(&data.message)?, safe, chain_id)?.into()))
        }
        _ => Ok(Submission::TypedData(TypedMessage { signer, data }.into())),
    }
}

fn types(value: &Value) -> Result<Eip712Types> {
    if value.to_string().len() > MAX_TYPES_BYTES {
        return refuse("they are too large: the limit is 16 KiB");
    }
    check_type_names(value)?;
    Eip712Types::deserialize(value).or_else(|cause| refuse(format!("a type is malformed: {cause}")))
}

/// Wallets sign the fields that `EIP712Domain` lists, and libraries list them from the domain if it does not.
fn domain(value: &Value, declared: &[PropertyDef]) -> Result<Eip712Domain> {
    let field = |name: &str| {
        let is_signed = declared.is_empty() || declared.iter().any(|field| field.name() == name);
        value.get(name).filter(|value| is_signed && !value.is_null())
    };
    let words = |name| {
        let words = field(name).map(|value| normalise(&DynSolType::String, value, Dialect::TypedData)).transpose();
        words
            .map(|words| words.and_then(|words| Some(words.as_str()?.to_owned().into())))
            .map_err(|error| error.within(name))
    };
    let domain = Eip712Domain {
        name: words("name")?,
        version: words("version")?,
        chain_id: field("chainId").map(number::<U256>).transpose().map_err(|error| error.within("chainId"))?,
        verifying_contract: field("verifyingContract")
            .map(any_address)
            .transpose()
            .map_err(|error| error.within("verifyingContract"))?,
        salt: field("salt").map(word).transpose().map_err(|error| error.within("salt"))?,
    };
    let listed: Vec<_> = declared.iter().map(|field| format!("{} {}", field.type_name(), field.name())).collect();
    if !declared.is_empty() && domain.encode_type() != format!("{DOMAIN}({})", listed.join(",")) {
        return refuse(format!(
            "it does not fit its type, or that is not EIP-712's: the values make {}",
            domain.encode_type()
        ));
    }
    Ok(domain)
}

/// ethers leaves `primaryType` out: it is the one type that no other uses.
fn unused_type(types: &Eip712Types) -> Result<String> {
    let is_used = |name: &str| name == DOMAIN || types.values().flatten().any(|field| field.root_type_name() == name);
    match types.keys().filter(|name| !is_used(name)).collect::<Vec<_>>().as_slice() {
        [only] => Ok((*only).clone()),
        _ => refuse_with("`primaryType` is missing, and the types do not tell it", "add it"),
    }
}

fn count_fields(types: &Eip712Types, name: &str, depth: usize, count: &mut usize) -> Result<()> {
    for field in types.get(name).into_iter().flatten() {
        *count += 1;
        if depth > MAX_DEPTH || *count > MAX_EXPANDED_FIELDS {
            let hint = "the limit is 16 levels, and 2,000 fields once the inner types are written out";
            return refuse_with("the types refer to themselves, or nest too deep", hint);
        }
        if field.type_name().contains(['(', ' ']) {
            return refuse(format!("{:?} is no EIP-712 type", field.type_name()));
        }
        count_fields(types, field.root_type_name(), depth + 1, count)?;
    }
    Ok(())
}
