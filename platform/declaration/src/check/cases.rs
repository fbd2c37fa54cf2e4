//! A file of test cases, read with the same care for faults as a declaration.

use inquest_policies::{Catalogue, Method};
use serde_json::{Map, Value};

use super::Checker;
use crate::{
    Declaration, Expected, ExpectedFinding, ExpectedReport, Problems, TestCase, WebStub,
    document::{self, Node},
    problem::suggest,
};

const STATUSES: [(&str, &str); 3] = [("complete", "complete"), ("partial", "partial"), ("failed", "failed")];
const OUTCOMES: [(&str, Option<&str>); 4] = [
    ("found", Some("found")),
    ("not_found", Some("not_found")),
    ("not_checked", Some("not_checked")),
    ("absent", None),
];

impl TestCase {
    /// Reads an agent's cases from YAML or JSON. `file_name` only labels the problems.
    pub fn read_all(file_name: &str, text: &str, agent: &Declaration) -> Result<Vec<Self>, Problems> {
        let text = document::without_byte_order_mark(text);
        let mut checker = Checker { text, ..Checker::default() };
        let cases = document::parse(text, &mut checker.faults).and_then(|root| checker.cases(&root, agent));
        cases.filter(|_| checker.faults.is_empty()).ok_or_else(|| checker.faults.into_problems(file_name, text))
    }
}

impl Checker<'_> {
    fn cases(&mut self, root: &Node, agent: &Declaration) -> Option<Vec<TestCase>> {
        let fields = self.fields(root, "a test file", &["cases"])?;
        let node = self.required(&fields, "cases", "[{ name: …, inputs: { … }, expect: { … } }]")?;
        let nodes = self.list(node, "`cases`")?;
        if nodes.is_empty() {
            self.faults.add(node.place, "there are no cases", "add one, with `name`, `inputs` and `expect`");
        }
        let cases: Vec<_> = nodes.iter().map(|node| self.case(node, agent)).collect();
        cases.into_iter().collect()
    }

    fn case(&mut self, node: &Node, agent: &Declaration) -> Option<TestCase> {
        let fields = self.fields(node, "a case", &["name", "network", "snapshot", "inputs", "web", "expect"])?;
        let name = self.required(&fields, "name", "What it shows").and_then(|node| self.text(node));
        let network = self.optional(fields.get("network"), |it, node| {
            let found = Catalogue::built_in().find(&it.text(node)?);
            found.map_err(|error| it.faults.add(node.place, error.to_string(), &error.hint)).ok()
        });
        let snapshot = self.optional(fields.get("snapshot"), Self::text);
        let inputs =
            self.named_values(fields.get("inputs"), "input", agent.inputs.keys().map(String::as_str).collect());
        let web = fields.get("web").and_then(|node| self.list(node, "`web`")).unwrap_or_default();
        let web = web.iter().filter_map(|node| self.web_stub(node)).collect();
        let expect = self
            .required(&fields, "expect", "{ findings: [{ check: owner.share, outcome: found }] }")
            .and_then(|node| self.expected(node, agent));
        Some(TestCase { name: name?, network: network?, snapshot: snapshot?, inputs, web, expect: expect? })
    }

    fn web_stub(&mut self, node: &Node) -> Option<WebStub> {
        let fields = self.fields(node, "a reply", &["url", "method", "status", "body"])?;
        let methods = [("GET", Method::Get), ("POST", Method::Post)];
        let method = self.optional(fields.get("method"), |it, node| it.choice(node, "method", &methods));
        let status = self.optional(fields.get("status"), |it, node| it.bounded(node, "status", 200..=599));
        let body = fields.get("body").map(Node::to_json);
        let body = body.map(|body| body.as_str().map_or_else(|| body.to_string(), str::to_owned)).unwrap_or_default();
        let node = self.required(&fields, "url", "https://api.example.com/v1/prices")?;
        let url = self.text(node)?.parse().ok().or_else(|| {
            self.faults.reject(node.place, "this is not a URL", "write it whole, starting with https://")
        })?;
        Some(WebStub {
            method: method?.unwrap_or(Method::Get),
            url,
            status: status?.unwrap_or(200).try_into().ok()?,
            body,
        })
    }

    fn expected(&mut self, node: &Node, agent: &Declaration) -> Option<Expected> {
        let fields = self.fields(node, "`expect`", &["status", "findings", "outputs", "response", "error"])?;
        let status = self.optional(fields.get("status"), |it, node| it.choice(node, "status", &STATUSES));
        let findings = fields.get("findings").and_then(|node| self.list(node, "`findings`")).unwrap_or_default();
        let findings: Vec<_> = findings.iter().map(|node| self.expected_finding(node, agent)).collect();
        let names = agent.output.fields.iter().map(|field| field.name.as_str()).collect();
        let outputs = self.named_values(fields.get("outputs"), "output field", names);
        let (response, status) = (self.optional(fields.get("response"), Self::phrase)?, status?);
        let wants_a_report = status.is_some() || !findings.is_empty() || !outputs.is_empty() || response.is_some();
        match (fields.get("error"), wants_a_report) {
            (Some(error), false) => self.phrase(error).map(Expected::Error),
            (Some(error), true) => {
                self.faults.reject(error.place, "a case that ends in an error has no report", "expect `error` alone")
            }
            (None, false) if self.faults.is_empty() => {
                self.faults.reject(node.place, "the case expects nothing", "add `findings`, `outputs` or `response`")
            }
            (None, _) => {
                let findings = findings.into_iter().collect::<Option<_>>()?;
                let report = ExpectedReport { status: status.unwrap_or("complete"), findings, outputs, response };
                Some(Expected::Report(report.into()))
            }
        }
    }

    fn expected_finding(&mut self, node: &Node, agent: &Declaration) -> Option<ExpectedFinding> {
        let fields = self.fields(node, "an expected finding", &["check", "outcome", "severity", "title", "data"])?;
        let check = self.required(&fields, "check", "owner.share").and_then(|node| self.known_check(node, agent));
        let outcome = self.optional(fields.get("outcome"), |it, node| it.choice(node, "outcome", &OUTCOMES));
        let severity = self.optional(fields.get("severity"), Self::severity);
        let title = self.optional(fields.get("title"), Self::phrase);
        let data = fields.get("data").and_then(|node| self.mapping(node, "`data`")).into_iter().flatten();
        let data = data.map(|(key, entry)| (key.clone(), entry.value.to_json())).collect();
        let outcome = outcome?.unwrap_or(Some("found"));
        Some(ExpectedFinding { check: check?, outcome, severity: severity?, title: title?, data })
    }

    /// A misspelt check would pass for an absent one.
    fn known_check(&mut self, node: &Node, agent: &Declaration) -> Option<String> {
        let name = self.text(node)?;
        let own: Vec<_> = agent.findings.iter().map(|finding| finding.check.as_str()).collect();
        let prefix = name.split('.').next().unwrap_or_default();
        let is_a_tools = super::findings::RESERVED_PREFIXES.contains(&prefix)
            || agent.permissions.tools.keys().any(|tool| tool.name == name);
        if is_a_tools || own.contains(&name.as_str()) {
            return Some(name);
        }
        self.faults.reject(
            node.place,
            format!("the agent has no check `{name}`"),
            suggest(&name, "its checks are", own),
        )
    }

    /// Every text holds the empty one, so that would test nothing.
    fn phrase(&mut self, node: &Node) -> Option<String> {
        let text = self.text(node)?;
        Some(text.trim().to_owned())
            .filter(|text| !text.is_empty())
            .or_else(|| self.faults.reject(node.place, "the text is empty", "write some of the words to expect"))
    }

    fn named_values(&mut self, node: Option<&Node>, noun: &str, known: Vec<&str>) -> Map<String, Value> {
        let mut values = Map::new();
        for (name, entry) in node.and_then(|node| self.mapping(node, &format!("the {noun}s"))).into_iter().flatten() {
            if !known.contains(&name.as_str()) {
                let help = suggest(name, "it has", known.iter().copied());
                self.faults.add(entry.key_place, format!("the agent has no {noun} `{name}`"), help);
            }
            values.insert(name.clone(), entry.value.to_json());
        }
        values
    }
}
