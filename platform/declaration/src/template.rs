/// The names that a reference can start with and that no step may have.
pub(crate) const ROOTS: [&str; 5] = ["input", "network", "contract", "item", "index"];

/// Text with `{{…}}` references in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    /// Its parts, in order.
    pub segments: Vec<Segment>,
}

/// A part of a [`Template`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Written text.
    Text(String),
    /// A value that the run supplies.
    Reference(Reference),
}

/// A path to a value, written `{{step.field.0}}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// Where the path starts.
    pub root: Root,
    /// Field names and list positions below the root.
    pub path: Vec<String>,
}

/// Where a [`Reference`] starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Root {
    /// `input`: the run's inputs, by name.
    Input,
    /// `network`: `id`, `chainId`, `evm` and `solana`.
    Network,
    /// `contract`: `address`, `network` and `abi`.
    Contract,
    /// The element that a loop or a transform is at.
    Item {
        /// `item`, or the loop's `as`.
        name: String,
        /// Tells apart the lists whose elements have one name.
        binding: usize,
    },
    /// `index`: the position of the innermost such element.
    Index,
    /// The result of the step with this id.
    Step(String),
}

impl Root {
    /// The step's id, if it is one.
    pub fn step(&self) -> Option<&str> {
        if let Self::Step(id) = self { Some(id) } else { None }
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let root = match &self.root {
            Root::Input => "input",
            Root::Network => "network",
            Root::Contract => "contract",
            Root::Index => "index",
            Root::Item { name, .. } | Root::Step(name) => name,
        };
        write!(f, "{{{{{root}")?;
        self.path.iter().try_for_each(|field| write!(f, ".{field}"))?;
        f.write_str("}}")
    }
}

impl Reference {
    /// Reads what stands between the braces.
    pub(crate) fn parse(inner: &str) -> Option<Self> {
        let mut path = Vec::new();
        for part in inner.split('.') {
            let mut pieces = part.trim().split('[');
            // `$` is legal in the Solidity names that key a call's result.
            let is_field = |name: &&str| !name.is_empty() && name.chars().all(|c| is_name_character(c) || c == '$');
            path.push(pieces.next().filter(is_field)?.to_owned());
            for position in pieces {
                path.push(position.strip_suffix(']')?.trim().parse::<usize>().ok()?.to_string());
            }
        }
        let (root, path) = path.split_first()?;
        let root = match root.as_str() {
            "input" => Root::Input,
            "network" => Root::Network,
            "contract" => Root::Contract,
            id => Root::Step(id.to_owned()),
        };
        Some(Self { root, path: path.to_vec() })
    }
}

/// Whether a step's id or an input's name may hold this character.
pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}
