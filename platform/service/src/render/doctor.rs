use super::{Page, page::Entry};
use crate::{Checkup, Diagnosis, Works};

impl From<&Diagnosis> for Page {
    fn from(diagnosis: &Diagnosis) -> Self {
        let mut page = Self::default();
        page.title("This installation".into());
        page.section(None, diagnosis.installation.iter().map(entry));
        for network in &diagnosis.networks {
            page.title(network.network.map_or_else(|| "An unknown network".into(), |id| format!("The network {id}")));
            page.section(None, network.checks.iter().map(entry));
            for upstream in &network.upstreams {
                page.line(upstream.source.clone());
                page.section(None, upstream.checks.iter().map(entry));
            }
        }
        page.line(verdict(diagnosis));
        page
    }
}

fn entry(check: &Checkup) -> Entry {
    let mark = match check.works {
        Works::Yes => "yes",
        Works::Partly => "partly",
        Works::Unknown => "unknown",
        Works::No => "NO",
    };
    let doubt = if check.works == Works::Unknown { "could not tell; " } else { "" };
    Entry {
        details: check.consequence.iter().map(|consequence| format!("{:6}{consequence}", "")).collect(),
        ..format!("{mark:<8}{}: {doubt}{}", check.title, check.detail).into()
    }
}

fn verdict(Diagnosis { ready, installation, networks }: &Diagnosis) -> String {
    let decides = |check: &&Checkup| check.needed && check.works == *ready;
    let parts = installation.iter().filter(decides).map(|check| check.title.to_lowercase());
    let networks = networks.iter().filter(|network| network.checks.iter().any(|check| decides(&check)));
    let causes: Vec<_> =
        parts.chain(networks.map(|network| network.network.unwrap_or("the node").to_owned())).collect();
    match ready {
        Works::Yes | Works::Partly => "All that reports need works.".into(),
        Works::Unknown => format!("It could not be told whether reports work on: {}.", causes.join(", ")),
        Works::No => format!("Reports need what is broken: {}.", causes.join(", ")),
    }
}
