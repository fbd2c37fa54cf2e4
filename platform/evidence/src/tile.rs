//! The log in the layout of C2SP tlog-tiles. `tlog_tiles` writes the older paths of Go's checksum database.

use std::{fmt, ops::Range};

/// A tile spans this many levels of the tree.
const HEIGHT: u8 = 8;
const FULL_WIDTH: u64 = 1 << HEIGHT;

/// A tile of hashes, or a bundle of entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// `None` for entries.
    level: Option<u8>,
    index: u64,
    width: u64,
}

/// What a store has to read for a tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TileContents {
    /// The hashes with these storage indexes.
    Hashes(Vec<u64>),
    /// The entries at these positions.
    Entries(Range<u64>),
}

impl Tile {
    /// Reads what follows `tile/`. A tile has one spelling only.
    pub fn parse(path: &str) -> Option<Self> {
        let (level, rest) = path.split_once('/')?;
        let level = if level == "entries" { None } else { Some(level.parse().ok()?) };
        let (index, width) = match rest.split_once(".p/") {
            Some((index, width)) => (index, width.parse().ok().filter(|width| (1..FULL_WIDTH).contains(width))?),
            None => (rest, FULL_WIDTH),
        };
        let tile = Self { level, index: index.replace(['x', '/'], "").parse().ok()?, width };
        (tile.to_string() == path).then_some(tile)
    }

    /// `None` if a tree of this size does not hold all of it.
    pub fn contents(self, size: u64) -> Option<TileContents> {
        let tree_level = self.level.unwrap_or(0).checked_mul(HEIGHT)?;
        let start = self.index.checked_mul(FULL_WIDTH)?;
        let nodes = start..start.checked_add(self.width)?;
        (nodes.end <= size.checked_shr(tree_level.into())?).then(|| match self.level {
            Some(_) => {
                TileContents::Hashes(nodes.map(|node| tlog_tiles::stored_hash_index(tree_level, node)).collect())
            }
            None => TileContents::Entries(nodes),
        })
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut path = format!("{:03}", self.index % 1000);
        for higher in
            std::iter::successors(Some(self.index / 1000), |rest| Some(rest / 1000)).take_while(|rest| *rest > 0)
        {
            path = format!("x{:03}/{path}", higher % 1000);
        }
        let level = self.level.map_or_else(|| "entries".to_owned(), |level| level.to_string());
        let partial = if self.width < FULL_WIDTH { format!(".p/{}", self.width) } else { String::new() };
        write!(f, "{level}/{path}{partial}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_read_as_c2sp_writes_them() {
        assert_eq!(Tile::parse("0/x001/x234/067"), Some(Tile { level: Some(0), index: 1_234_067, width: 256 }));
        assert_eq!(Tile::parse("entries/x001/000.p/8"), Some(Tile { level: None, index: 1000, width: 8 }));
        for other in [
            "8/0/000",
            "0/0",
            "00/000",
            "+0/000",
            "0/x000/001",
            "0/001/002",
            "0/000.p/0",
            "0/000.p/256",
            "0/000.p/01",
            "data/000",
        ] {
            assert_eq!(Tile::parse(other), None, "{other}");
        }
    }

    /// The specification's own example.
    #[test]
    fn a_tree_of_70_000_has_these_tiles_and_no_wider() {
        let exists = |path| Tile::parse(path).unwrap().contents(70_000).is_some();
        assert!(["0/272", "0/273.p/112", "1/000", "1/001.p/17", "2/000.p/1"].into_iter().all(exists));
        assert!(
            !["0/273", "0/273.p/113", "1/001.p/18", "2/000.p/2", "3/000.p/1", "8/000", "63/000"]
                .into_iter()
                .any(exists)
        );
        assert!(!exists("0/x018/x446/x744/x073/x709/x551/615"));
    }
}
