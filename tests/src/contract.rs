//! The Solidity fixtures of `tests/contracts`.

use std::fs;
use std::process::Command;
use std::sync::Once;

use alloy::dyn_abi::{DynSolValue, JsonAbiExt, Specifier};
use alloy::json_abi::{Function, JsonAbi, Param};
use alloy::primitives::{Address, U256};
use serde_json::Value;

use crate::process::{tool, workspace};

/// A compiled contract.
pub struct Contract {
    /// The ABI, as solc wrote it.
    pub abi: Value,
    /// The creation code, in hex with `0x`.
    pub creation: String,
    /// The runtime code, in hex with `0x`.
    pub runtime: String,
}

/// The fixture of that name. The first call compiles whatever has changed.
pub fn contract(name: &str) -> Contract {
    static COMPILE: Once = Once::new();
    COMPILE.call_once(|| assert!(Command::new("node").arg(tool("compile.mjs")).status().unwrap().success()));
    let path = workspace().join(format!("target/contracts/{name}.json"));
    let text = fs::read_to_string(path).unwrap_or_else(|_| panic!("tests/contracts has no contract {name}"));
    let compiled: Value = serde_json::from_str(&text).unwrap();
    let code = |key: &str| compiled[key].as_str().unwrap().to_owned();
    Contract { abi: compiled["abi"].clone(), creation: code("creation"), runtime: code("runtime") }
}

impl Contract {
    /// The data of a transaction that deploys it.
    pub fn deployment(&self, arguments: &[&str]) -> String {
        let abi: JsonAbi = serde_json::from_str(&self.abi.to_string()).unwrap();
        let inputs = abi.constructor.map(|constructor| constructor.inputs).unwrap_or_default();
        self.creation.clone() + &hex::encode(DynSolValue::Tuple(values(&inputs, arguments)).abi_encode_params())
    }
}

/// Call data in hex with `0x`, from a signature such as `transfer(address,uint256)` and Solidity literals.
pub fn calldata(signature: &str, arguments: &[&str]) -> String {
    let function = Function::parse(signature).unwrap();
    format!("0x{}", hex::encode(function.abi_encode_input(&values(&function.inputs, arguments)).unwrap()))
}

/// An address in the mixed case in which reports show it.
pub fn checksummed(address: &str) -> String {
    address.parse::<Address>().unwrap().to_checksum(None)
}

/// A node's hex quantity or word as the decimal string that reports hold.
pub fn decimal(quantity: &Value) -> String {
    quantity.as_str().unwrap().parse::<U256>().unwrap().to_string()
}

fn values(parameters: &[Param], literals: &[&str]) -> Vec<DynSolValue> {
    assert_eq!(parameters.len(), literals.len(), "the number of arguments");
    let value = |(parameter, literal): (&Param, &&str)| parameter.resolve().unwrap().coerce_str(literal).unwrap();
    parameters.iter().zip(literals).map(value).collect()
}
