//! The manual's links lead somewhere, and the README leads to every page.

use std::{
    fs,
    path::{Path, PathBuf},
};

use inquest_tests::workspace;

fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    prose(page).split("](").skip(1).map(|rest| rest.split(')').next().unwrap().to_owned()).collect()
}

/// As GitHub makes them of headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_has_its_file_and_its_heading() {
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(["README.md", "CHANGELOG.md"].map(|name| workspace().join(name))) {
        for link in links(&page).into_iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let (listed, mut unlisted) = (links(&workspace().join("README.md")), pages());
    assert!(!unlisted.is_empty());
    unlisted.retain(|page| !listed.iter().any(|link| page.ends_with(link)));
    assert!(unlisted.is_empty(), "{unlisted:#?}");
}
