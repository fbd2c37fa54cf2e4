//! The manual's examples do what it says.

use inquest_tests::{Inquest, step_output};

/// The fenced blocks of a page, each with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

#[test]
fn each_declaration_gives_the_lines_shown_after_it() {
    let (inquest, mut commands) = (Inquest::new(), 0);
    for (language, block) in blocks(include_str!("../../../docs/declarations.md")) {
        if language == "yaml" {
            inquest.write("agent.yaml", block);
            inquest.run(&["agent", "check", "agent.yaml"]).exits(0);
        } else if let Some((command, lines)) = block.strip_prefix("$ inquest ").and_then(|it| it.split_once('\n')) {
            let output = inquest.run(&command.split(' ').collect::<Vec<_>>()).exits(0);
            lines
                .lines()
                .fold(output, |output, line| output.says(&line.split_whitespace().collect::<Vec<_>>().join(" ")));
            commands += 1;
        }
    }
    assert!(commands >= 2);
}

#[test]
fn each_transform_gives_the_value_in_its_comment() {
    let (_, declaration) = blocks(include_str!("../../../docs/transforms.md")).next().unwrap();
    let inquest = Inquest::new();
    inquest.write("agent.yaml", declaration);
    let report = inquest.json(&["run", "agent.yaml"]);
    let examples: Vec<_> =
        declaration.lines().filter_map(|line| line.strip_prefix("  - id: ")?.split_once('#')).collect();
    assert_eq!(examples.len(), inquest_declaration::TransformKind::ALL.len());
    for (id, expected) in examples {
        let expected: serde_json::Value = serde_json::from_str(expected).unwrap();
        assert_eq!(step_output(&report, id.trim())["value"], expected, "{id}");
    }
}
