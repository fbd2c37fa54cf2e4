//! The official client, in a process of its own. It holds each result to its tool's output schema.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use inquest_tests::{Inquest, Served, workspace};
use serde_json::{Value, json};

pub(crate) const REVISIONS: [&str; 2] = ["2025-11-25", "2026-07-28"];

pub(crate) struct Assistant {
    process: Child,
    answers: BufReader<ChildStdout>,
    pub(super) tools: BTreeMap<String, Value>,
}

impl Assistant {
    pub(crate) fn on_stdio(inquest: &Inquest, revision: &str) -> Self {
        let (command, text) = (inquest.command(&["mcp"]), |text: &OsStr| text.to_str().unwrap().to_owned());
        let env: BTreeMap<_, _> =
            command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?)))).collect();
        let process = json!({"command": text(command.get_program()), "args": ["mcp"], "env": env});
        Self::connect(json!({"revision": revision, "process": process}))
    }

    pub(super) fn on_http(served: &Served, key: &str, revision: &str) -> Self {
        Self::connect(json!({"revision": revision, "url": format!("{}/mcp", served.url), "key": key}))
    }

    fn connect(target: Value) -> Self {
        let script = workspace().join("tests/tools/mcp-client.mjs");
        let mut process =
            Command::new("node").arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut assistant = Self { process, answers, tools: BTreeMap::new() };
        assert_eq!(assistant.send(&target), json!({"result": target["revision"]}));
        let listed = assistant.ask("listTools", json!({}));
        let named = |tool: &Value| (tool["name"].as_str().unwrap().to_owned(), tool.clone());
        assistant.tools = listed["tools"].as_array().unwrap().iter().map(named).collect();
        assistant
    }

    /// Gives `{result}` or `{error}`.
    pub(super) fn send(&mut self, request: &Value) -> Value {
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    pub(super) fn ask(&mut self, method: &str, argument: Value) -> Value {
        let answer = self.send(&json!([method, argument]));
        answer.get("result").unwrap_or_else(|| panic!("{method}: {answer:#}")).clone()
    }

    /// The structured result of a call that has to succeed.
    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result(tool, arguments, false)
    }

    /// That of one that has to fail with this code.
    #[track_caller]
    pub(super) fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let data = self.result(tool, arguments, true);
        assert_eq!(data["error"]["code"], code, "{data:#}");
        data
    }

    #[track_caller]
    pub(super) fn result(&mut self, tool: &str, arguments: Value, is_error: bool) -> Value {
        let result = self.ask("callTool", json!({"name": tool, "arguments": arguments}));
        assert_eq!(result["isError"], is_error, "{result:#}");
        let data = result["structuredContent"].clone();
        assert_eq!(serde_json::from_str::<Value>(result["content"][0]["text"].as_str().unwrap()).unwrap(), data);
        // The client checks only successes.
        self.tools.get(tool).into_iter().for_each(|tool| jsonschema::validate(&tool["outputSchema"], &data).unwrap());
        data
    }

    #[track_caller]
    pub(super) fn read(&mut self, uri: &Value) -> Value {
        serde_json::from_str(self.ask("readResource", json!({"uri": uri}))["contents"][0]["text"].as_str().unwrap())
            .unwrap()
    }
}

impl Drop for Assistant {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}
