//! One item: its hash, its reply decoded and raw, its request, how far it can be believed, and why it could be read.

use std::collections::{BTreeMap, BTreeSet};

use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding, Trust, text};
use inquest_evidence::{Delivery, Item, ItemHeader, ItemId, ReadEntry, RunRecord};
use inquest_policies::{Admission, Origin};
use inquest_service::{Reading, readout};
use maud::{Markup, html};

use crate::console::{
    report::Cites,
    ui::{self, Tone},
};

/// The most that is shown of a request or a reply.
const MAX_RAW_CHARS: usize = 20_000;

/// A run's record, indexed for showing its items.
pub(in crate::console) struct Dossier<'a> {
    record: &'a RunRecord,
    report: &'a Report,
    cites: Cites<'a>,
    reads: BTreeMap<ItemId, Vec<&'a ReadEntry>>,
}

/// What an item asks, in a word.
pub(in crate::console) fn subject(item: &ItemHeader) -> String {
    match item.method() {
        _ if item.id == ItemId::Input => "The run's inputs".into(),
        method if method.is_empty() => "A batch of requests".into(),
        method => method,
    }
}

impl<'a> Dossier<'a> {
    pub(in crate::console) fn new(record: &'a RunRecord, report: &'a Report, cites: Cites<'a>) -> Self {
        let mut reads = BTreeMap::<_, Vec<_>>::new();
        for read in &record.reads {
            read.items().for_each(|item| reads.entry(item).or_default().push(read));
        }
        Self { record, report, cites, reads }
    }

    /// `bytes` is the address of the reply's exact bytes. Of a reply to many reads, only those of `finding` are decoded.
    pub(in crate::console) fn item(
        &self,
        item: &Item,
        bytes: &str,
        finding: Option<&ReportFinding>,
        max_rows: usize,
    ) -> Markup {
        let header = &item.header;
        let reads = self.reads.get(&header.id).map_or(&[][..], Vec::as_slice);
        let places = finding.and_then(|finding| finding.places.get(&header.id)).map(BTreeSet::from_iter);
        let is_cited = |place| places.as_ref().is_none_or(|places| places.contains(&place));
        let is_read_cited =
            |read: &&ReadEntry| read.places().any(|(id, place)| id == header.id && place.is_none_or(is_cited));
        let cited: Vec<_> = reads.iter().copied().filter(is_read_cited).collect();
        let mut rows = readout(item);
        let whole = rows.len();
        rows.retain(|row| row.place.is_none_or(is_cited));
        rows.truncate(max_rows);
        html! {
            .split {
                .stack {
                    section.card.decoded {
                        h2 { "The reply, decoded" }
                        @if rows.len() < whole {
                            p.muted.small {
                                (rows.len()) " of its " (text::count(whole, "value"))
                                @if places.is_some() { ": those that the finding rests on. " (self.cites.one(header.id, None)) " has all." }
                                @else { ". The raw reply has all." }
                            }
                        }
                        (decoded(&rows))
                    }
                    section.card { h2 { "The request" } (raw(&header.request)) }
                    section.card {
                        .row.spread { h2 { "The reply, raw" } a.small href=(bytes) download={ (header.id) ".bin" } data-reply { "Download its bytes" } }
                        (raw(&String::from_utf8_lossy(&item.body)))
                    }
                    (self.scope(&cited))
                }
                .stack { (hash(header)) (self.trust(header.id, &cited, finding)) (origin(header)) }
            }
        }
    }

    /// A finding is as strong as its weakest read, so each one that cites the item gives a lower bound.
    fn trust(&self, id: ItemId, reads: &[&ReadEntry], followed: Option<&ReportFinding>) -> Markup {
        let counts = |it: &&ReportFinding| {
            it.origin != FindingOrigin::Ai && it.outcome != Outcome::NotChecked && it.evidence.contains(&id)
        };
        let bounds = self.report.findings.iter().filter(counts).map(|finding| finding.trust);
        let of_all = if reads.len() > 1 { bounds.min() } else { bounds.max() };
        // Only the reads that the followed finding rests on are shown.
        let trust = of_all.max(followed.filter(counts).map(|finding| finding.trust)).unwrap_or_default();
        let backing = |pick: fn(&ReadEntry) -> &Option<Delivery>| {
            let items = reads.iter().flat_map(|read| pick(read)).flat_map(Delivery::places).map(|(item, _)| item);
            Vec::from_iter(items.filter(|item| *item != id).collect::<BTreeSet<_>>())
        };
        let backing = [
            ("Its proofs", backing(|read| &read.proof)),
            ("A second provider's answers", backing(|read| &read.second)),
        ];
        let (label, meaning) = match (id, trust) {
            (ItemId::Input, _) => ("Given", "The run was given this. No provider was asked."),
            (ItemId::SetAside(_), _) => ("Set aside", "The run did not use this reply, and no finding rests on it."),
            (_, Trust::Observed) if !self.report.trust.reads.is_empty() => (
                "At least observed",
                "Some of its reads may be proven or agreed. Each finding says how strong its own are.",
            ),
            (_, Trust::Observed) => {
                ("Observed", "One provider said so. The hash shows what it said, not that it is true.")
            }
            (_, Trust::Agreed) => ("Agreed", "Two providers gave the same answer for what findings rest on."),
            (_, Trust::Proven) => ("Proven", "Merkle proofs tie what findings rest on to the pinned block's hash."),
        };
        html! {
            section.card {
                .row.spread { h2 { "Trust level" } (ui::badge(if trust > Trust::Observed { Tone::Info } else { Tone::Neutral }, label)) }
                p.small { (meaning) }
                @if self.report.trust.disputed.is_some() { p.small { "Some of this run's reads were disputed, and failed. The report says which." } }
                @for (name, items) in backing.iter().filter(|(_, items)| !items.is_empty()) {
                    .stack.tight { span.small { (name) } .cites { (self.cites.all(items, None)) } }
                }
            }
        }
    }

    fn scope(&self, reads: &[&ReadEntry]) -> Markup {
        let asked = reads.iter().map(|read| read.read.get()).collect::<String>().to_lowercase();
        let is_asked = |admission: &&Admission| {
            let address = admission.address.to_string().to_lowercase();
            // A log's topic holds an address at its end, but any run of zeros would pass for the zero address.
            let digits = address.strip_prefix("0x").filter(|digits| digits.bytes().any(|digit| digit != b'0'));
            asked.contains(&digits.map_or_else(|| format!("\"{address}\""), |digits| format!("{digits}\"")))
        };
        let admissions: Vec<_> = self.report.scope.iter().filter(is_asked).collect();
        html! {
            section.card {
                h2 { "Why its addresses were in scope" }
                @if admissions.is_empty() { p.muted.small { "It asks about no address." } }
                @for Admission { address, origin } in admissions { p.small { (ui::code(address)) br; span.muted { (self.reason(origin)) } } }
            }
        }
    }

    fn reason(&self, origin: &Origin) -> Markup {
        html! {
            @match origin {
                Origin::Input { input } => { "It was given, in the input " (ui::code(input)) "." },
                Origin::Declared => "The agent's declaration lists it.",
                Origin::Fixed => "The network catalogue lists it as a fixed address.",
                Origin::Chain { step, reason, read } => {
                    "The step " (ui::code(step)) " admitted it: " (ui::prose(reason)) ". "
                    @for item in read.and_then(|read| self.record.reads.get(read as usize)).into_iter().flat_map(ReadEntry::items).take(1) {
                        (self.cites.one(item, None))
                    }
                },
            }
        }
    }
}

fn decoded(rows: &[Reading]) -> Markup {
    if rows.is_empty() {
        return html! { p.muted.small { "It has no structure that Inquest knows. It is shown raw below." } };
    }
    let rows = html! { @for row in rows { tr { td { (ui::text(&row.what)) } td { (ui::text(&row.value)) } } } };
    ui::table("Decoded values", &["What", "Value"], rows)
}

fn raw(whole: &str) -> Markup {
    html! {
        (ui::block(&text::cut(whole, MAX_RAW_CHARS)))
        @if whole.chars().nth(MAX_RAW_CHARS).is_some() { p.muted.small { "Only its start is shown. The bundle has all of it." } }
    }
}

fn hash(header: &ItemHeader) -> Markup {
    html! {
        section.card {
            h2 { "SHA-256 of the reply" }
            p { (ui::code(header.sha256)) }
            .small { p.notice.neutral role="status" data-sha256=(header.sha256) {
                "With JavaScript, your browser hashes the reply again. Without, download its bytes and hash them yourself."
            } }
            @if header.redacted { p.muted.small { "The reply echoed a secret, which was replaced before hashing." } }
        }
    }
}

fn origin(header: &ItemHeader) -> Markup {
    let facts = [
        ("Request", ui::text(subject(header))),
        ("Answered by", ui::text(&header.source)),
        ("When", ui::time(header.time)),
        ("Size", ui::text(text::count(header.size as usize, "byte"))),
    ];
    html! { section.card { h2 { "Origin" } (ui::facts(facts)) } }
}
