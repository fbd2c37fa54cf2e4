//! The functions of an interface, for someone who is choosing one.

use alloy::json_abi::{JsonAbi, StateMutability};
use serde_json::Value;

use super::Signature;

/// A function that `evm.call` can call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbiFunction {
    /// Its name.
    pub name: String,
    /// What a step's `function` takes, with the results.
    pub signature: String,
    /// Each parameter's name, which may be empty, and its type.
    pub parameters: Vec<(String, String)>,
    /// Whether it is marked `view` or `pure`.
    pub only_reads: bool,
}

impl AbiFunction {
    /// Reads one signature.
    pub fn parse(text: &str) -> Result<Self, String> {
        let Signature { name, inputs, .. } = Signature::parse(text)?;
        let text = text.trim().trim_end_matches([';', '{']).trim_end();
        Ok(Self {
            name,
            signature: text.strip_prefix("function ").unwrap_or(text).to_owned(),
            parameters: inputs.into_iter().map(|field| (field.name, field.kind.name())).collect(),
            only_reads: text.split_whitespace().any(|word| matches!(word, "view" | "pure")),
        })
    }

    /// Reads a JSON ABI, a compiler's artifact, an explorer's answer, or signatures in a list or one to a line.
    pub fn all_in(text: &str) -> Result<Vec<Self>, String> {
        if !text.trim_start().starts_with(['[', '{', '"']) {
            return Self::of_lines(text.lines());
        }
        let read = |text: &str| serde_json::from_str(text).map_err(|error| format!("the ABI is not JSON: {error}"));
        let whole: Value = read(text)?;
        let inner = ["/abi", "/result", "/output/abi"].iter().find_map(|pointer| whole.pointer(pointer));
        let entries = match inner.unwrap_or(&whole) {
            Value::String(quoted) => read(quoted)?,
            Value::Array(entries) => entries.clone().into(),
            entry => Value::from(vec![entry.clone()]),
        };
        if let Some(lines) =
            entries.as_array().and_then(|all| all.iter().map(Value::as_str).collect::<Option<Vec<_>>>())
        {
            return Self::of_lines(lines);
        }
        let abi: JsonAbi =
            serde_json::from_str(&entries.to_string()).map_err(|error| format!("this is not an ABI: {error}"))?;
        let listed = |function: &alloy::json_abi::Function| {
            let only_reads = matches!(function.state_mutability, StateMutability::View | StateMutability::Pure);
            Ok(Self { only_reads, ..Self::parse(&function.full_signature())? })
        };
        abi.functions().map(listed).collect()
    }

    fn of_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Result<Vec<Self>, String> {
        let others = ["event ", "error ", "constructor", "fallback(", "receive(", "interface ", "}", "/", "*"];
        let is_function = |line: &&str| !line.is_empty() && !others.iter().any(|start| line.starts_with(start));
        let parse = |line| Self::parse(line).map_err(|cause| format!("{line:?} is no signature: {cause}"));
        lines.into_iter().map(str::trim).filter(is_function).map(parse).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_usual_form_of_an_abi_lists_the_same_function() {
        let leg = json!([{ "name": "to", "type": "address" }, { "name": "amount", "type": "uint256" }]);
        let abi = json!([
            { "type": "event", "name": "Quoted", "inputs": [], "anonymous": false },
            { "type": "function", "name": "quote", "stateMutability": "view",
              "inputs": [{ "name": "legs", "type": "tuple[]", "components": leg }],
              "outputs": [{ "name": "total", "type": "uint256" }] },
        ]);
        let line = "function quote((address to, uint256 amount)[] legs) external view returns (uint256 total);";
        for text in [
            abi.to_string(),
            json!({ "abi": abi }).to_string(),
            json!({ "status": "1", "result": abi.to_string() }).to_string(),
            json!(["event Quoted()", line]).to_string(),
            format!("interface IQuoter {{\n  // Quotes.\n  {line}\n}}"),
        ] {
            let [function] = AbiFunction::all_in(&text).unwrap().try_into().unwrap();
            assert_eq!(function.parameters, [("legs".to_owned(), "(address,uint256)[]".to_owned())], "{text}");
            assert_eq!(Signature::parse(&function.signature).unwrap().outputs[0].name, "total", "{text}");
            assert!(function.only_reads, "{text}");
        }
        assert!(AbiFunction::all_in("[{").unwrap_err().contains("not JSON"));
    }
}
