//! Signatures as people copy them from Solidity, ethers or cast.
//!
//! alloy's own parser drops or rejects the names of tuple fields, which references need.

use alloy::{
    dyn_abi::DynSolType,
    json_abi::{JsonAbi, Param},
    primitives::{B256, Bytes, keccak256},
};
use serde_json::Value;

const MAX_SIGNATURE_CHARS: usize = 4096;
/// Tuples and arrays together. Real interfaces stay under six.
const MAX_DEPTH: usize = 16;
/// The decoder lays a fixed array out before it reads any data, so a type's size must be bounded.
const MAX_WORDS: usize = 4096;
const MODIFIERS: [&str; 5] = ["memory", "calldata", "storage", "payable", "indexed"];

/// A function or an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Field>,
    pub(crate) outputs: Vec<Field>,
    /// An anonymous event has no topic that names it.
    pub(crate) is_anonymous: bool,
}

/// A parameter, a result or a tuple's field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    /// Empty if it has none.
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) is_indexed: bool,
}

/// An ABI type that keeps its fields' names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Scalar(DynSolType),
    /// With its length, if that is fixed.
    Array(Box<Kind>, Option<usize>),
    Tuple(Vec<Field>),
}

impl Signature {
    /// Reads `function balanceOf(address owner) view returns (uint256)` and each shorter way to write it.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_SIGNATURE_CHARS {
            return Err(format!("the signature is longer than {MAX_SIGNATURE_CHARS} characters"));
        }
        let (head, inputs, rest) = split_group(text)?.ok_or("a signature needs parentheses")?;
        let name = match head.split_whitespace().collect::<Vec<_>>().as_slice() {
            [name] | ["function" | "event", name] if is_identifier(name) => (*name).to_owned(),
            _ => return Err(format!("{:?} is not the name of a function or an event", head.trim())),
        };
        let outputs = match split_group(rest)? {
            Some((_, outputs, _)) => outputs,
            None if rest.contains("return") => return Err("the types after `returns` need parentheses".into()),
            None => "",
        };
        let is_anonymous = rest.split(|character: char| !character.is_alphanumeric()).any(|word| word == "anonymous");
        Self { name, inputs: parse_fields(inputs, 0)?, outputs: parse_fields(outputs, 0)?, is_anonymous }.bounded()
    }

    /// Picks a function from an ABI, or from a compiler's artifact, by its name or, among overloads, its signature.
    pub(crate) fn from_abi(abi: &Value, wanted: &str) -> Result<Self, String> {
        let parsed = abi
            .as_str()
            .map(serde_json::from_str::<Value>)
            .transpose()
            .map_err(|error| format!("the ABI is not JSON: {error}"))?;
        let abi = parsed.as_ref().unwrap_or(abi);
        let abi = abi.get("abi").unwrap_or(abi);
        let items = if abi.is_array() { abi.to_string() } else { format!("[{abi}]") };
        let abi: JsonAbi = serde_json::from_str(&items).map_err(|error| format!("this is not an ABI: {error}"))?;
        let exact = wanted.contains('(').then(|| Self::parse(wanted)).transpose()?;
        let name = exact.as_ref().map_or(wanted.trim(), |exact| &exact.name);
        let overloads = abi.function(name).ok_or_else(|| {
            match inquest_policies::closest(name, abi.functions.keys().map(String::as_str)) {
                Some(close) => format!("the ABI has no function {name:?}; did you mean `{close}`?"),
                None => format!("the ABI has no function {name:?}"),
            }
        })?;
        let chosen: Vec<_> = overloads
            .iter()
            .filter(|function| exact.as_ref().is_none_or(|exact| exact.canonical() == function.signature()))
            .collect();
        let [function] = chosen.as_slice() else {
            let choices: Vec<_> = overloads.iter().map(|function| function.signature()).collect();
            return Err(format!("name one of the ABI's functions in full: {}", choices.join(", ")));
        };
        let (inputs, outputs) = (from_params(&function.inputs, 0)?, from_params(&function.outputs, 0)?);
        Self { name: name.to_owned(), inputs, outputs, is_anonymous: false }.bounded()
    }

    fn bounded(self) -> Result<Self, String> {
        let words =
            self.inputs.iter().chain(&self.outputs).map(|field| field.kind.words()).fold(0, usize::saturating_add);
        if words <= MAX_WORDS { Ok(self) } else { Err(format!("its types hold more than {MAX_WORDS} values")) }
    }

    /// The text that is hashed, such as `balanceOf(address)`.
    pub(crate) fn canonical(&self) -> String {
        let types: Vec<_> = self.inputs.iter().map(|field| field.kind.name()).collect();
        format!("{}({})", self.name, types.join(","))
    }

    /// An event's first topic. A function's selector is its first four bytes.
    pub(crate) fn hash(&self) -> B256 {
        keccak256(self.canonical())
    }

    /// A function's selector, followed by these encoded arguments.
    pub(crate) fn call_data(&self, arguments: &[u8]) -> Bytes {
        self.hash().iter().take(4).chain(arguments).collect()
    }
}

impl Kind {
    /// Its name in a canonical signature.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Scalar(scalar) => scalar.to_string(),
            Self::Array(element, length) => {
                format!("{}[{}]", element.name(), length.map(|length| length.to_string()).unwrap_or_default())
            }
            Self::Tuple(fields) => {
                format!("({})", fields.iter().map(|field| field.kind.name()).collect::<Vec<_>>().join(","))
            }
        }
    }

    /// The values in it, counting each dynamic array as one element.
    fn words(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Array(element, length) => element.words().saturating_mul(length.unwrap_or(1)),
            Self::Tuple(fields) => fields.iter().map(|field| field.kind.words()).fold(0, usize::saturating_add),
        }
    }

    /// Reads `base[2][]`, where `base` is a tuple of `components` if there are any.
    fn parse(text: &str, components: Option<Vec<Field>>, depth: usize) -> Result<Self, String> {
        let unknown = || format!("{text:?} is not an ABI type");
        if depth > MAX_DEPTH {
            return Err(format!("types nest more than {MAX_DEPTH} deep"));
        }
        match (text.strip_suffix(']').and_then(|text| text.rsplit_once('[')), components) {
            (Some((element, length)), components) => {
                let length = (!length.is_empty())
                    .then(|| length.parse::<std::num::NonZeroU16>().map_err(|_| unknown()))
                    .transpose()?;
                Ok(Self::Array(
                    Box::new(Self::parse(element, components, depth + 1)?),
                    length.map(|length| length.get().into()),
                ))
            }
            (None, Some(fields)) if !fields.is_empty() && matches!(text, "" | "tuple") => Ok(Self::Tuple(fields)),
            (None, None) if is_identifier(text) => DynSolType::parse(text).map(Self::Scalar).map_err(|_| unknown()),
            (None, _) => Err(unknown()),
        }
    }
}

fn from_params(params: &[Param], depth: usize) -> Result<Vec<Field>, String> {
    let field = |param: &Param| {
        let components =
            param.ty.starts_with("tuple").then(|| from_params(&param.components, depth + 1)).transpose()?;
        Ok(Field { name: param.name.clone(), kind: Kind::parse(&param.ty, components, depth)?, is_indexed: false })
    };
    params.iter().map(field).collect()
}

fn parse_fields(list: &str, depth: usize) -> Result<Vec<Field>, String> {
    if depth > MAX_DEPTH {
        return Err(format!("types nest more than {MAX_DEPTH} deep"));
    }
    if list.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut open = 0_i32;
    let at_top_level_comma = |character| {
        open += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && open == 0
    };
    list.split(at_top_level_comma).map(|field| parse_field(field.trim(), depth)).collect()
}

fn parse_field(text: &str, depth: usize) -> Result<Field, String> {
    let (components, rest) = match split_group(text)? {
        Some(("" | "tuple", inner, rest)) => (Some(parse_fields(inner, depth + 1)?), rest),
        Some(_) => return Err(format!("{text:?} is not an ABI type")),
        None => (None, text),
    };
    let (type_text, words) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let name = match words.split_whitespace().filter(|word| !MODIFIERS.contains(word)).collect::<Vec<_>>().as_slice() {
        [] => String::new(),
        [name] if is_identifier(name) => (*name).to_owned(),
        _ => return Err(format!("{text:?} is not a type and a name; is a comma missing?")),
    };
    let is_indexed = words.split_whitespace().any(|word| word == "indexed");
    Ok(Field { name, kind: Kind::parse(type_text, components, depth)?, is_indexed })
}

/// What stands before, inside and after the first pair of parentheses.
fn split_group(text: &str) -> Result<Option<(&str, &str, &str)>, String> {
    let Some((before, rest)) = text.split_once('(') else { return Ok(None) };
    let mut open = 1_i32;
    let closes_group = |character| {
        open += i32::from(character == '(') - i32::from(character == ')');
        open == 0
    };
    let (inside, after) = rest.split_once(closes_group).ok_or("a parenthesis is not closed")?;
    Ok(Some((before, inside, after)))
}

fn is_identifier(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_ascii_digit())
        && word.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '_' | '$'))
}

#[cfg(test)]
mod tests {
    use alloy::json_abi::Function;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn every_usual_spelling_is_the_same_function() {
        for text in [
            "swap((address,uint256)[],bytes) returns (uint256)",
            "swap((address,uint)[],bytes)(uint)",
            "function swap(tuple(address payable to, uint256 amount)[] calldata legs, bytes memory) external view returns (uint256);",
        ] {
            let signature = Signature::parse(text).unwrap();
            assert_eq!(signature.canonical(), "swap((address,uint256)[],bytes)", "{text}");
            assert_eq!(signature.outputs[0].kind.name(), "uint256");
        }
    }

    #[test]
    fn a_type_too_large_to_lay_out_is_refused() {
        assert!(
            Signature::parse("f() returns (uint256[65535][65535][])").unwrap_err().contains("more than 4096 values")
        );
    }

    fn abi_type() -> impl Strategy<Value = String> {
        "address|bool|string|bytes|bytes4|uint|int24".prop_recursive(3, 12, 3, |inner| {
            prop_oneof![
                (inner.clone(), "\\[[1-3]?\\]").prop_map(|(element, suffix)| element + &suffix),
                prop::collection::vec(inner, 1..4).prop_map(|fields| format!("({})", fields.join(","))),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn selectors_agree_with_alloy(types in prop::collection::vec(abi_type(), 0..4)) {
            let text = format!("f({})", types.join(", "));
            prop_assert_eq!(&Signature::parse(&text).unwrap().hash()[..4], &Function::parse(&text).unwrap().selector()[..]);
        }

        #[test]
        fn whatever_parses_has_a_canonical_form_that_parses(text in "f\\((uint|tuple|a| |,|\\(|\\)|\\[|\\]|2|é){0,12}\\)") {
            if let Ok(signature) = Signature::parse(&text) {
                prop_assert_eq!(Signature::parse(&signature.canonical()).unwrap().hash(), signature.hash());
            }
        }
    }
}
