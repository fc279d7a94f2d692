//! [`Fingerprint`], a small hash of a map key that makes lookups cheap.
//!
//! Validation and the searches for references ask each map for many keys that it does not have.
//! So each key stores its fingerprint, and each map a filter with one bit set for each of its
//! keys. Most lookups end at the filter, and nearly all others read the text of only one key.

/// A hash of a key's length, and of its first, middle and last bytes.
pub type Fingerprint = u16;

#[inline]
pub fn fingerprint(key: &[u8]) -> Fingerprint {
    let (Some(&first), Some(&last)) = (key.first(), key.last()) else {
        return 0;
    };
    let sample = u32::from_le_bytes([first, key[key.len() / 2], last, key.len() as u8]);
    (sample.wrapping_mul(0x9e37_79b1) >> 16) as Fingerprint
}

/// The bit that a key sets in the 16-bit filter of a parsed map.
#[inline]
pub fn bit_in_parsed_map(key: Fingerprint) -> u16 {
    1 << (key >> 12)
}

/// The bit that a key sets in the 64-bit filter of an edited map.
#[inline]
pub fn bit_in_edited_map(key: Fingerprint) -> u64 {
    1 << (key >> 10)
}
