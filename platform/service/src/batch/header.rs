//! Tells a header and titles from rows whose address is bad. A row is left out of the table only on a sign that it
//! is no data: in doubt it stays, and fails.

use super::{
    cells::{names_chain, resembles_subject, words},
    grid::Record,
};

/// A word that holds one of these, such as `tokenAddress` or `Adresse`, is about addresses too.
const ADDRESS_STEMS: &str = "address adres direcci endere indirizz osoite адрес 地址 アドレス 주소";
const ADDRESS_WORDS: &str = "account accounts addr ca contract contracts holder holders mint mints owner owners pubkey \
    recipient recipients token tokens wallet wallets";
const NETWORK_HEADINGS: &str = "blockchain chain chainid chainname chains network networkid networkname networks";
/// Headings of columns that tell of the row in the user's own words.
const OTHER_HEADINGS: &str = "comment comments label name note notes symbol ticker";
const TITLE_WORDS: &str = "accounts addresses contracts export exported generated holdings list portfolio report \
    review sheet tokens wallets watchlist";
/// What people and spreadsheets write where they have no address.
const EXCUSES: &str = "bad broken error invalid missing na nan no none not null pending tba tbc tbd todo undefined \
    unknown wrong";
/// A longer word is what is left of an address.
const LONGEST_WORD: usize = 24;
/// So many words in the place of an address are no attempt at one.
const WORDS_OF_A_TITLE: usize = 3;

/// How well a cell would head a column of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum AddressHeading {
    Unlike,
    /// Such as `Tokens to review`, which may as well be a title.
    Partly,
    /// Such as `Contract address`.
    Wholly,
}

impl AddressHeading {
    fn of(cell: &str) -> Self {
        let is_known =
            |word: &&String| is_among(ADDRESS_WORDS, word) || ADDRESS_STEMS.split(' ').any(|stem| word.contains(stem));
        let words = words(cell);
        match words.iter().filter(is_known).count() {
            0 => Self::Unlike,
            _ if is_bad_address(cell) => Self::Unlike,
            known if known < words.len() => Self::Partly,
            _ => Self::Wholly,
        }
    }
}

/// The row that reads most like a header, above the first address unless its heading leaves no doubt.
pub(super) fn header_index(records: &[Record], address: usize, first_subject: usize) -> Option<usize> {
    let heading = |record: &Record| AddressHeading::of(record.cell(address));
    let beyond_doubt = records.iter().position(|record| heading(record) == AddressHeading::Wholly);
    let usual = records.get(first_subject)?;
    let could_be = |record: &Record| {
        let is_wide = 2 * record.filled().count() > usual.filled().count() && !has_chain_among_cells(record);
        !record.filled().any(resembles_subject)
            && (heading(record) == AddressHeading::Wholly || (is_wide && has_headings(record, address, usual)))
    };
    let rank = |record: &Record| {
        let has_several = record.filled().nth(1).is_some();
        (has_several && record.filled().any(is_network_heading), has_several, heading(record), record.filled().count())
    };
    let end = beyond_doubt.map_or(first_subject, |index| first_subject.max(index + 1));
    let candidates = records.iter().enumerate().take(end).filter(|(_, record)| could_be(record));
    candidates.max_by_key(|(_, record)| rank(record)).map(|(index, _)| index)
}

/// Whether a row has a usual heading, or words wherever the `usual` row has numbers and further addresses.
fn has_headings(record: &Record, address: usize, usual: &Record) -> bool {
    let is_value = |cell: &str| cell.starts_with(|it: char| it.is_ascii_digit()) || resembles_subject(cell);
    let over_values = usual.cells.iter().enumerate().filter(|(column, cell)| *column != address && is_value(cell));
    let over_values: Vec<_> = over_values.map(|(column, _)| record.cell(column)).collect();
    let heads_values = over_values.iter().any(|cell| cell.starts_with(char::is_alphabetic) && !is_bad_address(cell))
        && !over_values.iter().any(|cell| is_value(cell) && !cell.contains(char::is_alphabetic));
    let has_usual_heading = AddressHeading::of(record.cell(address)) != AddressHeading::Unlike
        || record.filled().any(|cell| is_among(OTHER_HEADINGS, &cell.to_lowercase()));
    record.filled().any(is_network_heading)
        || (!is_bad_address(record.cell(address)) && (has_usual_heading || heads_values))
}

/// Whether a row above the first address, in a list without a header, is a title or a comment.
pub(super) fn is_title(record: &Record, address: usize) -> bool {
    let (first, own) = (record.filled().next().unwrap_or_default(), record.cell(address));
    let is_sentence = record.filled().nth(1).is_none() && own.split_whitespace().count() >= WORDS_OF_A_TITLE;
    let says_so = first.starts_with('#') || words(first).iter().any(|word| is_among(TITLE_WORDS, word));
    (is_sentence || says_so) && !is_bad_address(own) && !has_chain_among_cells(record)
}

/// Such as `TBD`, `no address yet`, `#N/A`, `#REF!`, or an address with words around it.
fn is_bad_address(cell: &str) -> bool {
    let words = words(cell);
    let is_sign = |word: &String| {
        is_among(EXCUSES, word.trim_end_matches("address"))
            || word.starts_with("0x")
            || (word.is_ascii() && word.len() > LONGEST_WORD)
    };
    words.iter().any(is_sign) || words.concat() == "na" || (cell.starts_with('#') && cell.ends_with(['!', '?']))
}

/// Such a row is data, whatever is wrong with its address.
fn has_chain_among_cells(record: &Record) -> bool {
    record.filled().nth(1).is_some() && record.filled().any(names_chain)
}

pub(super) fn is_network_heading(cell: &str) -> bool {
    is_among(NETWORK_HEADINGS, &words(cell).concat())
}

/// Whether a column with this heading holds names or remarks.
pub(super) fn heads_remarks(heading: &str) -> bool {
    words(heading).iter().any(|word| word == "token" || is_among(OTHER_HEADINGS, word))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
