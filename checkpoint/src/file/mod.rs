//! The file around a value: a header, a schema, a node table and checksums.

mod atomic;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

pub(crate) use atomic::replace;

use crate::encoding::Cursor;
use crate::image::{Frame, Image, View};
use crate::raw::Pin;
use crate::schema::{Schema, Survey, migrate};
use crate::walk::Stop;
use crate::{Error, Result};

const MAGIC: [u8; 8] = *b"\x89CKPT\r\n\x1a";
const VERSION: u32 = 1;
/// The magic, the version, three lengths and a checksum. Every version keeps this layout.
const HEADER: usize = 8 + 4 + 3 * 8 + 4;
const CHECKSUM: usize = 4;

pub(crate) fn write(writer: &mut dyn Write, schema: &Schema, view: View<'_>) -> Result<()> {
    view.check_saveable()?;
    let table: Vec<u8> = view
        .offsets
        .iter()
        .flat_map(|at| at.to_le_bytes())
        .collect();
    let sections = [&schema.encoded[..], view.bytes, &table];

    let mut header = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    header.extend(sections.iter().flat_map(|s| (s.len() as u64).to_le_bytes()));
    header.extend(crc32fast::hash(&header).to_le_bytes());
    writer.write_all(&header)?;
    sections
        .iter()
        .try_for_each(|section| writer.write_all(section))?;
    writer.write_all(&checksum(sections))?;
    Ok(writer.flush()?)
}

fn checksum(sections: [&[u8]; 3]) -> [u8; CHECKSUM] {
    let mut crc = crc32fast::Hasher::new();
    sections.iter().for_each(|section| crc.update(section));
    crc.finalize().to_le_bytes()
}

pub(crate) fn load(path: &Path, schema: &'static Schema) -> Result<Image> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let image = read(&mut file, size, schema)?;
    match file.read(&mut [0])? {
        0 => Ok(image),
        _ => Err(Error::damaged("the file goes on after its end")),
    }
}

/// Reads one snapshot. So many bytes as `size` may be allocated before they have arrived.
pub(crate) fn read(reader: &mut dyn Read, size: u64, schema: &'static Schema) -> Result<Image> {
    let mut found = 0;
    let mut section = |len: u64| -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len.min(size.saturating_sub(found)) as usize)?;
        found += reader.take(len).read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    };
    let lengths = lengths(&section(HEADER as u64)?)?;
    let [stored, bytes, table] = [
        section(lengths[0])?,
        section(lengths[1])?,
        section(lengths[2])?,
    ];
    let sum = section(CHECKSUM as u64)?;
    let expected = (lengths.into_iter()).fold((HEADER + CHECKSUM) as u64, u64::saturating_add);
    if found < expected {
        return Err(Error::Truncated { expected, found });
    } else if sum != checksum([&stored, &bytes, &table]) {
        return Err(Error::damaged("the checksum of its contents is wrong"));
    }

    let mut image = Image::new();
    image.bytes = bytes;
    read_offsets(&table, &mut image.offsets)?;
    if stored != schema.encoded {
        image = migrate::convert(&stored, schema, View::foreign(&image.bytes, &image.offsets))?;
    }
    image.pins.resize_with(image.offsets.len(), || Pin::EMPTY);
    image.converted = true;
    Survey::validate(schema, image.view(Frame::START))?;
    Ok(image)
}

/// Appends the entries of a node table.
pub(crate) fn read_offsets(table: &[u8], offsets: &mut Vec<u64>) -> Result<()> {
    let (entries, []) = table.as_chunks() else {
        return Err(Error::damaged("the node table is cut short"));
    };
    offsets.extend(entries.iter().copied().map(u64::from_le_bytes));
    Ok(())
}

/// The lengths of the schema, the records and the node table.
fn lengths(header: &[u8]) -> Result<[u64; 3]> {
    let magic = &header[..header.len().min(MAGIC.len())];
    let fields = header.get(MAGIC.len()..).unwrap_or_default();
    let mut input = Cursor::new(fields);
    let mut parse = || {
        Ok((
            input.u32()?,
            [input.u64()?, input.u64()?, input.u64()?],
            input.u32()?,
        ))
    };
    let parsed: Result<_, Stop> = parse();
    let Ok((version, lengths, sum)) = parsed else {
        let (expected, found) = (HEADER as u64, header.len() as u64);
        return Err(match MAGIC.starts_with(magic) {
            true => Error::Truncated { expected, found },
            false => Error::Foreign,
        });
    };
    // With the right magic, so that damage there is not taken for another kind of file.
    let intact = sum == crc32fast::hash(&[&MAGIC, &fields[..fields.len() - CHECKSUM]].concat());
    match (magic == MAGIC, intact) {
        (false, false) => Err(Error::Foreign),
        (true, true) if version == VERSION => Ok(lengths),
        (true, true) => Err(Error::Version { found: version }),
        _ => Err(Error::damaged("the checksum of its header is wrong")),
    }
}
