//! Follows docs/tutorial.md as a reader would.

use inquest_tests::Inquest;

use super::edit;

const FILES: [&str; 2] = ["whale.yaml", "whale.test.yaml"];

#[test]
fn the_tutorial_leads_from_nothing_to_a_second_version() {
    let inquest = Inquest::new();
    let parts: Vec<_> = include_str!("../../../docs/tutorial.md").split("```").collect();
    let mut file = "";
    for pair in parts.chunks_exact(2) {
        // An edit is to the file that the prose named last.
        let mentions = FILES.into_iter().filter_map(|name| Some((pair[0].rfind(&format!("`{name}`"))?, name)));
        file = mentions.max().map_or(file, |(_, name)| name);
        match pair[1].split_once('\n').unwrap() {
            ("console", session) => {
                format!("\n{session}").split("\n$ inquest ").skip(1).for_each(|it| run(&inquest, it))
            }
            ("diff", lines) => edit(&inquest, file, &side(lines, '+'), &side(lines, '-')),
            (other, _) => panic!("a block of {other:?} would go untested"),
        }
    }
    let listed = inquest.json(&["agent", "list"]);
    let ours: Vec<_> = listed.as_array().unwrap().iter().filter(|agent| agent["name"] == "acme/whale").collect();
    assert_eq!(ours.iter().map(|agent| &agent["version"]).collect::<Vec<_>>(), ["1.0.0", "1.1.0"]);
}

/// Runs a command, and looks for each line that the tutorial shows under it.
fn run(inquest: &Inquest, session: &str) {
    let mut lines = session.lines();
    let command = lines.next().unwrap();
    let (command, code) = command.split_once("# exits with ").unwrap_or((command, "0"));
    let words = command.split('"').enumerate();
    let words: Vec<_> =
        words.flat_map(|(n, it)| if n % 2 == 1 { vec![it] } else { it.split_whitespace().collect() }).collect();
    let output = inquest.run(&words).exits(code.parse().unwrap());
    let shown = lines.filter(|line| *line != "…").map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    shown.fold(output, |output, line| output.says(&line));
}

/// One side of a diff: the lines that do not start with `without`.
fn side(diff: &str, without: char) -> String {
    diff.lines().filter(|line| !line.starts_with(without)).flat_map(|line| ["\n", &line[1..]]).collect()
}
