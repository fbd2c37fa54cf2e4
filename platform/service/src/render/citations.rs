use inquest_engine::text;

use super::{Page, page::Entry, report};
use crate::{CitedItem, Followed, FollowedFinding, Reading};

/// A bulk call's request runs to kilobytes, and `--item` shows it whole.
const MAX_REQUEST_CHARS: usize = 240;
/// The same for a header's fields and for logs. Every cited place is shown.
const MAX_PLAIN_VALUES: usize = 8;

impl From<&Followed> for Page {
    fn from(followed: &Followed) -> Self {
        let mut page = Self::default();
        for FollowedFinding { finding, items } in &followed.findings {
            page.title(finding.check.clone());
            page.section(None, [report::entry(finding)]);
            page.section(Some("It rests on"), items.iter().map(entry));
        }
        page.line("--item ID shows a whole request and reply, and with --raw the bytes that were hashed.".into());
        page
    }
}

fn entry(CitedItem { item, values }: &CitedItem) -> Entry {
    let shown = if values.iter().any(|value| value.place.is_some()) { values.len() } else { MAX_PLAIN_VALUES };
    let mut details =
        vec![format!("SHA-256 {}", item.sha256), format!("Request {}", text::cut(&item.request, MAX_REQUEST_CHARS))];
    details.extend(values.iter().take(shown).map(line));
    details.extend((values.len() > shown).then(|| format!("and {}", text::count(values.len() - shown, "more value"))));
    let size = text::count(item.size as usize, "byte");
    Entry { details, ..format!("{}: {size} from {} at {:.0}", item.id, item.source, item.time).into() }
}

fn line(Reading { place, bytes, what, value }: &Reading) -> String {
    let position = match (place, bytes) {
        (Some(place), Some(bytes)) => format!("Place {place} (offset {}, length {}): ", bytes.start, bytes.len()),
        (Some(place), None) => format!("Place {place}: "),
        (None, _) => String::new(),
    };
    format!("{position}{what} = {value}")
}
