//! A report as one HTML file, which needs no server.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use inquest_engine::{Report, text};
use inquest_evidence::{Digest, Item, SealedRun};
use inquest_service::{Verdict, render::outline};
use maud::{Markup, PreEscaped, html};

use super::{
    assets,
    evidence::{Dossier, subject},
    layout::{self, STYLES},
    report::{self, Cites},
    ui,
};

/// Items beyond either limit are listed with their hashes, so that the file stays quick to open.
const MAX_ITEMS: usize = 200;
const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_DECODED_ROWS: usize = 200;

/// The console's page of a report, with its styles, scripts and evidence inside it.
pub fn report_file(run: &SealedRun, report: &Report, verdict: Option<&Verdict>) -> String {
    let style = STYLES.map(assets::text).concat();
    let script = ["console.js", "evidence.js"].map(assets::text).concat();
    let allowed = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Digest::of(text).0));
    let head = html! {
        meta http-equiv="content-security-policy" content={
            "default-src 'none'; base-uri 'none'; form-action 'none'; connect-src data:; "
            "style-src " (allowed(&style)) "; script-src " (allowed(&script))
        };
        style { (PreEscaped(&style)) }
        script type="module" { (PreEscaped(&script)) }
    };
    let tools = html! {
        section.card {
            h2 { "Check this report" }
            p.muted.small { "A page can be edited. The run's bundle is signed, and replays offline:" }
            (ui::block(&format!("inquest evidence export {} -o bundle.json\ninquest verify bundle.json", report.run)))
        }
    };
    let main = html! { main #content tabindex="-1" { (report::body(report, verdict, Cites::Anchors, tools)) (evidence(run, report)) } };
    layout::document(&outline::subject(report), &head, &html! { span.brand { (layout::brand()) } }, &main).into_string()
}

fn evidence(run: &SealedRun, report: &Report) -> Markup {
    let dossier = Dossier::new(&run.record, report, Cites::Anchors);
    let (mut bytes_left, mut held, mut listed) = (MAX_REPLY_BYTES, Vec::new(), Vec::new());
    for (header, body) in run.record.items.iter().zip(&run.bodies) {
        match bytes_left.checked_sub(body.len()).filter(|_| held.len() < MAX_ITEMS) {
            Some(left) => {
                bytes_left = left;
                held.push(Item { header: header.clone(), body: body.clone() });
            }
            None => listed.push(header),
        }
    }
    html! {
        section.card {
            h2 { "Evidence" }
            div {
                @for item in &held {
                    @let bytes = format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&item.body));
                    details.item id={ "item-" (item.header.id) } {
                        summary { strong.mono { (item.header.id) } " " (ui::text(subject(&item.header))) }
                        (dossier.item(item, &bytes, None, MAX_DECODED_ROWS))
                    }
                }
            }
            @if !listed.is_empty() {
                details {
                    summary { (text::count(listed.len(), "more item")) ", whose replies are only in the bundle" }
                    ul.lines {
                        @for header in listed { li id={ "item-" (header.id) } { (ui::plain(format!("{} {} {}", header.id, subject(header), header.sha256))) } }
                    }
                }
            }
        }
    }
}
