//! Makes and decodes a decompression bomb.

use std::io::{BufRead, Seek};

/// A valid grey PNG of `side` × `side` zero bytes, about a thousandth of that size.
///
/// The deflate stream is written directly, since compressing a gigabyte would take seconds.
pub fn black_square(side: u32) -> Vec<u8> {
    let raw = u64::from(side) * (u64::from(side) + 1); // Each row starts with its filter type.
    let mut bits = Bits::default();
    bits.push(0x0178, 16); // The zlib header.

    // One last block with its own codes: 0 is "repeat 258 bytes", 10 a zero byte, 11 the end.
    bits.push(0b101, 3);
    bits.push(286 - 257, 5); // Literal and length codes.
    bits.push(0, 5); // One distance code, for a distance of 1.
    bits.push(18 - 4, 4); // Codes for code lengths: 0 is a run of zeros, 10 is 1, and 11 is 2.
    for length in [0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 2] {
        bits.push(length, 3);
    }
    let (one, two, zeros) = ((0b01, 2), (0b11, 2), |run: u32| ((run - 11) << 1, 8));
    for (code, width) in [two, zeros(138), zeros(117), two, zeros(28), one, one] {
        bits.push(code, width);
    }
    let (repeats, rest) = ((raw - 1) / 258, (raw - 1) % 258);
    (0..=rest).for_each(|_| bits.push(0b01, 2));
    (0..repeats).for_each(|_| bits.push(0, 2));
    bits.push(0b11, 2);

    let mut stream = bits.bytes;
    let adler32 = ((raw % 65_521) as u32) << 16 | 1;
    stream.extend(adler32.to_be_bytes());

    let mut file = Vec::new();
    let encoder = png::Encoder::new(&mut file, side, side);
    let mut writer = encoder.write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &stream).unwrap();
    drop(writer);
    file
}

/// Decodes an image with the `png` crate, and counts its rows.
pub fn decode(file: impl BufRead + Seek, rows: &mut u32) -> Result<(), png::DecodingError> {
    let mut reader = png::Decoder::new(file).read_info()?;
    while reader.next_row()?.is_some() {
        *rows += 1;
    }
    Ok(())
}

/// Bits in deflate's order, lowest first.
#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    count: usize,
}

impl Bits {
    fn push(&mut self, value: u32, width: u32) {
        for bit in 0..width {
            self.bytes.resize(self.count / 8 + 1, 0);
            self.bytes[self.count / 8] |= ((value >> bit & 1) as u8) << (self.count % 8);
            self.count += 1;
        }
    }
}
