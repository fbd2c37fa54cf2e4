use std::{collections::BTreeSet, sync::Arc};

use inquest_evidence::{Amendment, Digest, Event, Leaf, LeafKind, Modules, Publication, SealedRun};
use tokio::sync::Semaphore;

use crate::{
    StoreError,
    bodies::{Kept, Packer},
    error::Result,
    rows::{BodyRow, IndexRows, LeafRow},
    store::off_runtime,
    table::Hash,
};

const SMALL_RUN: usize = 32 << 10;
/// Bounds the threads that pack large runs, each of which keeps a compressor. So many outrun the writer.
static THREADS: Semaphore = Semaphore::const_new(4);

/// A leaf and its bodies, checked and compressed before the writer takes the log's lock.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) leaf: Leaf,
    pub(crate) bodies: Vec<Arc<BodyRow>>,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Amendment(Amendment),
    Event(Event),
    Run(Arc<SealedRun>),
    Publication { publication: Publication, source: Digest },
}

impl Entry {
    /// A large run is packed off the async threads. For a small one, the hand-over would cost more than the work.
    pub(crate) async fn run(run: Arc<SealedRun>) -> Result<Self> {
        if run.size() < SMALL_RUN {
            return Self::of_run(run);
        }
        let _thread = THREADS.acquire().await;
        off_runtime(move || Self::of_run(run)).await
    }

    /// The log is for good, so whatever an audit would reject is refused here.
    fn of_run(run: Arc<SealedRun>) -> Result<Self> {
        let record = &run.record;
        // Of a record's parts, only the inputs can nest deeper than JSON is read.
        serde_json::to_vec(&[&record.inputs])
            .and_then(|inputs| serde_json::from_slice::<serde_json::Value>(&inputs))
            .map_err(|error| StoreError::Invalid(format!("the record cannot be read back: {error}")))?;
        if record.items.len() != run.bodies.len() {
            let (items, bodies) = (record.items.len(), run.bodies.len());
            return Err(StoreError::Invalid(format!(
                "the record lists {items} items, but {bodies} bodies came with it"
            )));
        }
        let mut packer = Packer::default();
        let leaf = Leaf::new(LeafKind::Run, packer.add(run.record_json.as_bytes(), Kept::ForGood)?)?;
        check(packer.add_recurring(run.declaration.as_bytes())?, record.agent.digest, "the declaration")?;
        check(packer.add(run.report_json.as_bytes(), Kept::AsReport)?, record.report, "the report")?;
        for (item, body) in record.items.iter().zip(&run.bodies) {
            check(packer.add(body, Kept::ByItems)?, item.sha256, format_args!("item {}", item.id))?;
        }
        add_modules(&mut packer, &run.modules, &record.guests.modules)?;
        Ok(Self { leaf, bodies: packer.finish(), content: Content::Run(run) })
    }

    pub(crate) fn publication(
        publication: Publication,
        canonical: &str,
        source: &str,
        modules: &Modules,
    ) -> Result<Self> {
        let record = serde_json::to_vec(&publication).map_err(StoreError::invalid)?;
        let mut packer = Packer::default();
        let leaf = Leaf::new(LeafKind::Publication, packer.add(&record, Kept::ForGood)?)?;
        check(packer.add_recurring(canonical.as_bytes())?, publication.agent.digest, "the declaration")?;
        add_modules(&mut packer, modules, &inquest_evidence::pinned_modules(canonical))?;
        let content = Content::Publication { publication, source: packer.add(source.as_bytes(), Kept::ForGood)? };
        Ok(Self { leaf, bodies: packer.finish(), content })
    }

    pub(crate) fn amendment(amendment: Amendment) -> Result<Self> {
        Self::of_record(LeafKind::Amendment, serde_json::to_vec(&amendment), Content::Amendment(amendment))
    }

    pub(crate) fn event(event: Event) -> Result<Self> {
        Self::of_record(LeafKind::Event, serde_json::to_vec(&event), Content::Event(event))
    }

    /// An entry whose only body is its record.
    fn of_record(kind: LeafKind, record: serde_json::Result<Vec<u8>>, content: Content) -> Result<Self> {
        let (record, mut packer) = (record.map_err(StoreError::invalid)?, Packer::default());
        let leaf = Leaf::new(kind, packer.add(&record, Kept::ForGood)?)?;
        Ok(Self { leaf, bodies: packer.finish(), content })
    }

    /// Gives its leaf's row at position `leaf`, and adds its other rows to `index`.
    pub(crate) fn rows(&self, leaf: i64, index: &mut IndexRows) -> LeafRow {
        let account = match &self.content {
            Content::Amendment(amendment) => {
                index.add_amendment(leaf, amendment.clone());
                amendment.account.clone()
            }
            Content::Event(event) => {
                index.add_event(leaf, event);
                event.account.clone()
            }
            Content::Run(run) => {
                index.add_run(leaf, &run.record);
                run.record.account.clone()
            }
            Content::Publication { publication, source } => {
                index.add_publication(leaf, publication, Hash(*source));
                publication.account.clone()
            }
        };
        let Leaf { kind, salt, record } = self.leaf;
        LeafRow { leaf, account, kind: kind.as_str().to_owned(), salt: Hash(salt.0), record: Hash(record) }
    }
}

fn add_modules(packer: &mut Packer, files: &Modules, recorded: &BTreeSet<Digest>) -> Result<()> {
    let file = |digest| files.get(digest).map(AsRef::as_ref).unwrap_or_default();
    recorded.iter().try_for_each(|digest| check(packer.add_recurring(file(digest))?, *digest, "a module"))
}

fn check(digest: Digest, recorded: Digest, name: impl std::fmt::Display) -> Result<()> {
    (digest == recorded)
        .then_some(())
        .ok_or_else(|| StoreError::Invalid(format!("{name} does not match the record's hash of it")))
}
