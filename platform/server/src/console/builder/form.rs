//! What the builder's form says. A field is named for what it does and the JSON pointer to its part.

use indexmap::IndexMap;
use inquest_service::{Edit, Sketch};

use crate::console::fields::Fields;

pub(super) struct Posted {
    pub(super) sketch: Sketch,
    /// What the blocks' fields say of it.
    pub(super) edits: Vec<Edit>,
    pub(super) act: Act,
}

/// The button that was pressed.
pub(super) enum Act {
    Check,
    Edit(Edit),
    Describe,
    Try,
    Download,
    Publish,
}

impl Posted {
    /// The blocks were drawn from `base`. If the YAML was changed since, they are out of date, and it wins.
    pub(super) fn read(fields: &Fields) -> Self {
        let [base, sketch] = ["base", "source"].map(|name| Sketch::new(fields.get(name)));
        let are_blocks_current = base.source() == sketch.source();
        let act = match act(fields) {
            Act::Edit(Edit::Move { .. } | Edit::Remove { .. }) if !are_blocks_current => Act::Check,
            act => act,
        };
        Self { sketch, edits: if are_blocks_current { edits(fields) } else { Vec::new() }, act }
    }
}

fn edits(fields: &Fields) -> Vec<Edit> {
    // A checkbox follows a hidden field of its name, and replaces it if it is ticked.
    let texts: IndexMap<_, _> = fields.below("set:").collect();
    let sets = texts.into_iter().map(|(at, text)| Edit::Set { pointer: at.into(), text: text.replace("\r\n", "\n") });
    let mut lists = IndexMap::<_, Vec<_>>::new();
    for (pointer, word) in fields.below("list:") {
        lists.entry(pointer).or_default().extend((!word.is_empty()).then(|| word.to_owned()));
    }
    let lists = lists.into_iter().map(|(pointer, words)| Edit::SetList { pointer: pointer.into(), words });
    let names = fields.below("input-name:").map(|(old, new)| Edit::RenameInput { old: old.into(), new: new.into() });
    sets.chain(lists).chain(names).collect()
}

fn act(fields: &Fields) -> Act {
    let (verb, rest) = fields.get("act").split_once(' ').unwrap_or((fields.get("act"), ""));
    match (verb, rest.split(' ').collect::<Vec<_>>().as_slice()) {
        ("add", [list, kind]) => Act::Edit(Edit::Add { list: (*list).into(), kind: (*kind).into() }),
        ("add", [list]) => {
            Act::Edit(Edit::Add { list: (*list).into(), kind: fields.get(&format!("kind:{list}")).into() })
        }
        ("call", _) => Act::Edit(Edit::AddCall { signature: fields.get("function").into() }),
        ("remove", _) => Act::Edit(Edit::Remove { pointer: rest.into() }),
        ("move", [pointer, list, position]) => {
            let position = position.parse().unwrap_or(usize::MAX);
            Act::Edit(Edit::Move { pointer: (*pointer).into(), list: (*list).into(), position })
        }
        ("least", _) => Act::Edit(Edit::LeastPermissions),
        ("describe", _) => Act::Describe,
        ("try", _) => Act::Try,
        ("download", _) => Act::Download,
        ("publish", _) => Act::Publish,
        _ => Act::Check,
    }
}
