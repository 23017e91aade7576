//! The list of options at the end of a block.

use pcap_file::Endianness;

use super::read_u16;
use crate::ports::capture::ordered;

const END: u16 = 0;
/// Of a packet.
pub(super) const HASH: u16 = 3;
pub(super) const DROP_COUNT: u16 = 4;
/// Of an interface.
pub(super) const RESOLUTION: u16 = 9;
pub(super) const OFFSET: u16 = 14;
/// Custom options whose authors forbid copying them to a file that was changed.
const NOT_TO_COPY: [u16; 2] = [19372, 19373];

/// Yields codes and values, up to the end of the list or an option that overruns it.
pub(super) struct Options<'a> {
    order: Endianness,
    /// After the last option, what follows the list.
    pub rest: &'a [u8],
}

impl<'a> Options<'a> {
    pub fn new(order: Endianness, bytes: &'a [u8]) -> Self {
        Self { order, rest: bytes }
    }

    pub fn copyable(self) -> impl Iterator<Item = (u16, &'a [u8])> {
        self.filter(|(code, _)| !NOT_TO_COPY.contains(code))
    }
}

impl<'a> Iterator for Options<'a> {
    type Item = (u16, &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (head, rest) = self.rest.split_at_checked(4)?;
        let [code, len] = [0, 2].map(|at| read_u16(self.order, head, at));
        let (value, rest) = rest.split_at_checked(usize::from(len).next_multiple_of(4))?;
        self.rest = rest;
        (code != END).then(|| (code, &value[..len.into()]))
    }
}

/// Appends a list, with the mark that must end it unless it is empty.
pub(super) fn write<'a>(
    out: &mut Vec<u8>,
    order: Endianness,
    options: impl IntoIterator<Item = (u16, &'a [u8])>,
) {
    let start = out.len();
    for (code, value) in options {
        out.extend(ordered(order, code.to_be_bytes()));
        out.extend(ordered(order, (value.len() as u16).to_be_bytes()));
        out.extend_from_slice(value);
        out.extend_from_slice(&[0; 3][..value.len().next_multiple_of(4) - value.len()]);
    }
    if out.len() > start {
        out.extend([0; 4]);
    }
}
