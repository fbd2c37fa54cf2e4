//! Agents' names as tools' names, which Anthropic and OpenAI limit to 64 letters, digits, `_` and `-`.
//!
//! No agent's name holds `_`, so no two share a tool's name. The first word is never a creator's.

use inquest_evidence::Digest;

use crate::agents::is_built_in;

const MAX_CHARS: usize = 64;
const CREATORS_PREFIX: &str = "agent_";
/// Too many for anyone to find a second name with the same ending.
const HASH_DIGITS: usize = 24;
const BEFORE_HASH: &str = "__";

/// `inquest_address` for `inquest/address`, and `agent_acme_owner-share` for `acme/owner-share`.
pub(super) fn tool_name(agent: &str) -> String {
    let prefix = if is_built_in(agent) { "" } else { CREATORS_PREFIX };
    let name = format!("{prefix}{}", agent.replace('/', "_"));
    if name.len() <= MAX_CHARS {
        return name;
    }
    let kept = MAX_CHARS - BEFORE_HASH.len() - HASH_DIGITS;
    format!("{name:.kept$}{BEFORE_HASH}{:.HASH_DIGITS$}", Digest::of(agent).to_string())
}

/// Whether only a search of the agents can tell whose name this is.
pub(super) fn is_shortened(tool: &str) -> bool {
    tool.len() == MAX_CHARS && tool.contains(BEFORE_HASH)
}

/// The agent behind a name that was not shortened. It is never a version, a range or a digest.
pub(super) fn agent_name(tool: &str) -> Option<String> {
    let (publisher, agent) = tool.strip_prefix(CREATORS_PREFIX).unwrap_or(tool).split_once('_')?;
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('-')
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let name = format!("{publisher}/{agent}");
    (is_part(publisher) && is_part(agent) && tool_name(&name) == tool).then_some(name)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const AGENT: &str = "[a-z0-9][a-z0-9-]{0,63}/[a-z0-9][a-z0-9-]{0,62}";

    #[test]
    fn a_creator_cannot_take_a_built_in_name() {
        assert_eq!(tool_name("inquest/address"), "inquest_address");
        assert_eq!(tool_name("inquest-/address"), "agent_inquest-_address");
        assert_eq!(tool_name("get/run"), "agent_get_run");
        for alias in ["agent_inquest_address", "acme_probe", "inquest_address@1", "agent_acme/probe", "inquest_"] {
            assert_eq!(agent_name(alias), None, "{alias}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_agent_has_a_valid_name_of_its_own(agent in AGENT) {
            let tool = tool_name(&agent);
            prop_assert!(tool.len() <= 64 && tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)));
            prop_assert_ne!(&tool, &tool_name(&format!("{agent}0")));
            prop_assert_eq!(agent_name(&tool), (!is_shortened(&tool)).then_some(agent));
        }
    }
}
