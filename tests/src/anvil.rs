//! A real EVM node.

use std::ffi::OsStr;
use std::fs;

use serde_json::{Value, json};

use crate::process::{Server, tool};
use crate::{calldata, contract, rpc};

/// A running anvil. It mines a block for each transaction.
pub struct Anvil {
    url: String,
    _server: Server,
}

impl Anvil {
    /// The first of anvil's funded accounts, which deploys and sends.
    pub const SENDER: &str = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266";

    /// Starts an empty chain with id 31337, which is the network `local`.
    pub fn start() -> Self {
        Self::with_options(&[])
    }

    /// Starts an empty chain with another id.
    pub fn with_chain_id(id: u64) -> Self {
        Self::with_options(&["--chain-id", &id.to_string()])
    }

    /// Starts from a geth genesis, or from as little of one as `config.chainId` and `alloc`.
    pub fn with_genesis(genesis: &Value) -> Self {
        let mut whole = json!({"gasLimit": "0x1c9c380", "difficulty": "0x0"});
        whole.as_object_mut().unwrap().extend(genesis.as_object().unwrap().clone());
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, whole.to_string()).unwrap();
        let chain_id = genesis["config"]["chainId"].to_string();
        Self::with_options(&["--init", file.path().to_str().unwrap(), "--chain-id", &chain_id])
    }

    /// Starts with further options of anvil's own.
    pub fn with_options(options: &[&str]) -> Self {
        let program = tool("node_modules/@foundry-rs/anvil-linux-amd64/bin/anvil");
        let mut command = vec![program.as_os_str()];
        command.extend(["--host", "127.0.0.1", "--port", "0", "--accounts", "1"].iter().chain(options).map(OsStr::new));
        let (server, address) = Server::start(&command, "Listening on ");
        Self { url: format!("http://{address}"), _server: server }
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The result of a call that has to succeed.
    pub fn rpc(&self, method: &str, params: Value) -> Value {
        self.try_rpc(method, params).unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    /// The result of a call, or its error object.
    pub fn try_rpc(&self, method: &str, params: Value) -> Result<Value, Value> {
        rpc::call(&self.url, method, params)
    }

    /// Deploys a fixture, with its constructor's arguments as Solidity literals, and returns its address.
    pub fn deploy(&self, name: &str, arguments: &[&str]) -> String {
        let receipt = self.transact(json!({"data": contract(name).deployment(arguments)}));
        assert_eq!(receipt["status"], "0x1", "the constructor of {name} reverted");
        receipt["contractAddress"].as_str().unwrap().to_owned()
    }

    /// Calls a function in a transaction that has to succeed, and returns the receipt.
    pub fn send(&self, to: &str, signature: &str, arguments: &[&str]) -> Value {
        let receipt = self.transact(json!({"to": to, "data": calldata(signature, arguments)}));
        assert_eq!(receipt["status"], "0x1", "{signature} reverted");
        receipt
    }

    /// Mines any transaction, by default from [`Self::SENDER`], and returns the receipt.
    pub fn transact(&self, mut transaction: Value) -> Value {
        transaction.as_object_mut().unwrap().entry("from").or_insert(Self::SENDER.into());
        self.rpc("eth_sendTransactionSync", json!([transaction]))
    }

    /// Sets a balance, in a new block.
    pub fn set_balance(&self, address: &str, wei: u128) {
        self.rpc("anvil_setBalance", json!([address, format!("{wei:#x}")]));
        self.mine(1);
    }

    /// Sets an account's code, in a new block.
    pub fn set_code(&self, address: &str, code: &str) {
        self.rpc("anvil_setCode", json!([address, code]));
        self.mine(1);
    }

    /// Mines empty blocks.
    pub fn mine(&self, blocks: u64) {
        self.rpc("anvil_mine", json!([format!("{blocks:#x}")]));
    }

    /// The number of the newest block.
    pub fn head(&self) -> u64 {
        let number = self.rpc("eth_blockNumber", json!([]));
        u64::from_str_radix(number.as_str().unwrap().trim_start_matches("0x"), 16).unwrap()
    }
}
