//! The Internet checksum (RFC 1071), and its incremental update (RFC 1624).

use super::{set_word, word};

/// Adds up big-endian words, without folding the carries.
#[inline(always)]
pub fn sum(bytes: &[u8]) -> u64 {
    let words = bytes.chunks_exact(2);
    let odd = words
        .remainder()
        .first()
        .map_or(0, |&byte| u64::from(byte) << 8);
    words.map(|pair| u64::from(word(pair, 0))).sum::<u64>() + odd
}

#[inline]
pub fn fold(sum: u64) -> u16 {
    let (low, carry) = (sum as u32).overflowing_add((sum >> 32) as u32);
    let sum = low + u32::from(carry);
    let (low, carry) = (sum as u16).overflowing_add((sum >> 16) as u16);
    low + u16::from(carry)
}

/// The checksum after words that added up to `old` have come to add up to `new`.
#[inline]
pub fn updated(checksum: u16, old: u64, new: u64) -> u16 {
    !fold(u64::from(!checksum) + u64::from(!fold(old)) + new)
}

/// Overwrites whole words at `at`, and updates the checksum at `checksum_at`.
#[inline(always)]
pub fn replace(bytes: &mut [u8], at: usize, new: &[u8], checksum_at: usize) {
    let checksum = word(bytes, checksum_at);
    let old = &mut bytes[at..at + new.len()];
    let checksum = updated(checksum, sum(old), sum(new));
    old.copy_from_slice(new);
    set_word(bytes, checksum_at, checksum);
}

/// Computes the checksum at `checksum_at` afresh, over `bytes` and a pseudo-header's sum.
pub fn fill(bytes: &mut [u8], checksum_at: usize, pseudo_header: u64) {
    set_word(bytes, checksum_at, 0);
    set_word(bytes, checksum_at, !fold(sum(bytes) + pseudo_header));
}

/// Writes a checksum of zero in its other form. In UDP, zero means that there is none.
#[inline]
pub fn avoid_zero(bytes: &mut [u8], checksum_at: usize) {
    if word(bytes, checksum_at) == 0 {
        set_word(bytes, checksum_at, 0xffff);
    }
}
