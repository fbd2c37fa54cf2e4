//! Walks a mint's type-length-value entries. The interface crate's own walk fails at the first unknown type.

/// Each entry's type and length, in stored order.
pub(crate) fn entries(mut data: &[u8]) -> Result<Vec<(u16, u16)>, String> {
    let mut entries = Vec::new();
    // As in the token program, type 0 ends the list, and one spare byte is no entry.
    while let Some((number, rest)) = take_u16(data).filter(|(number, _)| *number != 0) {
        let cut_off = || format!("the mint's extension of type {number} is cut off");
        let (length, rest) = take_u16(rest).ok_or_else(cut_off)?;
        data = rest.get(length.into()..).ok_or_else(cut_off)?;
        if entries.iter().any(|(earlier, _)| *earlier == number) {
            return Err(format!("the mint has two extensions of type {number}"));
        }
        entries.push((number, length));
    }
    Ok(entries)
}

fn take_u16(data: &[u8]) -> Option<(u16, &[u8])> {
    data.split_first_chunk().map(|(bytes, rest)| (u16::from_le_bytes(*bytes), rest))
}
