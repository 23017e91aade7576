//! Rewriting the Ethernet addresses of a 1 GB capture, beside tcprewrite.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use pipeline::functions::MacSwap;
use pipeline::headers::Flow;
use pipeline::ports::{CaptureReader, CaptureWriter, Port};
use pipeline::{Chain, Pool, Stage, receive};

use crate::{Outcome, is_installed};

const SIZE: usize = 1_000_000_000;

fn make_capture(path: &Path, lengths: &[usize]) -> Outcome {
    let flow = Flow::tcp("10.0.0.1:4000".parse()?, "192.0.2.1:80".parse()?);
    let frames: Vec<_> = lengths
        .iter()
        .map(|len| flow.frame(&vec![7; len - 54]))
        .collect();
    let (mut writer, pool, mut random) = (
        CaptureWriter::create(path)?,
        Pool::new(),
        fastrand::Rng::with_seed(1),
    );
    let (mut batch, mut size) = (pipeline::Batch::new(), 0);
    while size < SIZE {
        let frame = &frames[random.usize(..frames.len())];
        batch.push(pool.packet(frame));
        writer.send(&mut batch)?;
        size += 16 + frame.len();
    }
    Ok(writer.flush()?)
}

pub fn run() -> Outcome {
    if !is_installed("tcprewrite") {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let [input, output] = ["in.pcap", "out.pcap"].map(|name| folder.path().join(name));
    let imix = [[60; 7].as_slice(), &[590; 4], &[1514]].concat();
    for (title, lengths) in [
        ("the IMIX of sizes", &imix[..]),
        ("1,514-byte frames", &[1514]),
    ] {
        make_capture(&input, lengths)?;
        fs::File::open(&input)?.sync_all()?;
        let ours = || -> Outcome {
            let reader = CaptureReader::open(&input)?;
            let writer = CaptureWriter::create_like(&output, &reader)?;
            receive(reader)
                .isolate(Stage::function("macswap", MacSwap)?)
                .send(writer)
                .run()?;
            Ok(())
        };
        let theirs = || -> Outcome {
            let mut command = Command::new("tcprewrite");
            command.args([
                "--enet-smac=02:00:00:00:00:02",
                "--enet-dmac=02:00:00:00:00:01",
            ]);
            let status = command
                .arg("-i")
                .arg(&input)
                .arg("-o")
                .arg(&output)
                .status()?;
            if status.success() {
                Ok(())
            } else {
                Err("tcprewrite failed".into())
            }
        };
        let copy = || -> Outcome { Ok(fs::copy(&input, &output).map(drop)?) };
        let cases: [(&str, &dyn Fn() -> Outcome); 3] = [
            ("pipeline", &ours),
            ("tcprewrite", &theirs),
            ("a plain copy of the file", &copy),
        ];
        let mut best = [Duration::MAX; 3];
        for _ in 0..4 {
            for ((_, case), best) in cases.iter().zip(&mut best) {
                let start = Instant::now();
                case()?;
                *best = start.elapsed().min(*best);
                assert_eq!(output.metadata()?.len(), input.metadata()?.len());
                fs::remove_file(&output)?;
            }
        }
        println!("\n1 GB of {title}");
        cases
            .iter()
            .zip(best)
            .for_each(|((name, _), time)| println!("  {name:<56}{:>14.2} s", time.as_secs_f64()));
        timing::report(
            "tcprewrite / pipeline",
            best[1].div_duration_f64(best[0]),
            ">= 2",
        );
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("  peak memory of this process: {}", peak.trim());
    }
    Ok(())
}
