//! Opens the input and the output.

use std::path::Path;
use std::sync::atomic::Ordering;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pipeline::ports::{CaptureReader, CaptureWriter, Discard, Generator, Port, Supply};
use pipeline::{Batch, Error};

use crate::options::Options;
use crate::stages::Fuse;

type AnyPort = Box<dyn Port>;

/// Files from this size get a progress bar, if the standard error is a terminal.
const LONG_FILE: u64 = 32 << 20;

pub fn open(options: &Options, fuse: Fuse) -> Result<(Metered, AnyPort), Error> {
    if let Some(output) = &options.output {
        let inputs = [&options.input, &options.rules, &options.routes]
            .into_iter()
            .flatten();
        // Opening a pipe to compare it would wait for its other end.
        let mut files = inputs.filter(|input| input.is_file() && output.is_file());
        if files.any(|input| same_file::is_same_file(input, output).unwrap_or(false)) {
            return Err(Error::OutputIsInput {
                path: output.clone(),
            });
        }
    }
    let (input, output) = ends(options)?;
    let left = options.packets.unwrap_or(if options.input.is_some() {
        u64::MAX
    } else {
        1_000_000
    });
    Ok((
        Metered {
            input,
            left,
            batches: 0,
            panic_every: options.panic_every,
            fuse,
        },
        output,
    ))
}

fn ends(options: &Options) -> Result<(AnyPort, AnyPort), Error> {
    let file_or = |otherwise: AnyPort, like: Option<&CaptureReader>| -> Result<AnyPort, Error> {
        Ok(match (&options.output, like) {
            (Some(path), Some(input)) => Box::new(CaptureWriter::create_like(path, input)?),
            (Some(path), None) => Box::new(CaptureWriter::create(path)?),
            (None, _) => otherwise,
        })
    };
    #[cfg(feature = "dpdk")]
    if let Some(device) = &options.dpdk {
        use pipeline::ports::dpdk::Dpdk;
        let port = Dpdk::init(Dpdk::VIRTUAL_ONLY)?
            .open(device, 1)?
            .remove(0)
            .bind();
        return Ok((Box::new(port.clone()), file_or(Box::new(port), None)?));
    }
    let Some(path) = &options.input else {
        return Ok((
            Box::new(Generator::new(u64::MAX)),
            file_or(Box::new(Discard), None)?,
        ));
    };
    let input = read_with_progress(path)?;
    let output = file_or(Box::new(Discard), Some(&input))?;
    Ok((Box::new(input), output))
}

fn read_with_progress(path: &Path) -> Result<CaptureReader, Error> {
    let reader = CaptureReader::open(path)?;
    let len = path.metadata().map_or(0, |metadata| metadata.len());
    if len < LONG_FILE {
        return Ok(reader);
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")
        .expect("a valid template");
    let bar = ProgressBar::new(len)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    Ok(reader.on_progress(move |read| bar.set_position(read)))
}

/// The input, cut off after `--packets`, which lights the fuse every `--panic-every` batches.
pub struct Metered {
    input: AnyPort,
    left: u64,
    batches: u64,
    panic_every: u64,
    fuse: Fuse,
}

impl Port for Metered {
    fn receive(&mut self, batch: &mut Batch, limit: usize) -> Result<Supply, Error> {
        let supply = self
            .input
            .receive(batch, self.left.min(limit as u64) as usize);
        self.left -= batch.len() as u64;
        if !batch.is_empty() {
            self.batches += 1;
            self.fuse.store(
                self.batches.is_multiple_of(self.panic_every),
                Ordering::Relaxed,
            );
        }
        supply.map(|supply| {
            if self.left == 0 {
                Supply::Ended
            } else {
                supply
            }
        })
    }
}
