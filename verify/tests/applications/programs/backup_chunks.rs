//! Workers encrypt chunks of a fixed size and report progress on a second channel.
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

struct Chunk {
    index: usize,
    bytes: [u8; 8],
}

enum Progress {
    Started(usize),
    Finished { index: usize, length: usize },
}

fn encrypt(key: u64, chunk: &mut Chunk) {
    let pad = key.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(chunk.index as u32);
    for (byte, pad) in chunk.bytes.iter_mut().zip(pad.to_le_bytes()) {
        *byte ^= pad;
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (jobs, inbox) = mpsc::sync_channel::<Chunk>(2);
    let (progress, reports) = mpsc::channel();
    let inbox = Arc::new(Mutex::new(inbox));
    let workers: Vec<_> = (0..2)
        .map(|_| {
            let (inbox, progress) = (Arc::clone(&inbox), progress.clone());
            thread::spawn(move || {
                let mut done = Vec::new();
                loop {
                    let next = inbox.lock().unwrap().recv();
                    let Ok(mut chunk) = next else { break done };
                    progress.send(Progress::Started(chunk.index)).unwrap();
                    encrypt(key, &mut chunk);
                    let length = chunk.bytes.len(); // leak: let length = chunk.bytes.iter().filter(|byte| **byte > 127).count();
                    progress.send(Progress::Finished { index: chunk.index, length }).unwrap();
                    done.push(chunk);
                }
            })
        })
        .collect();
    drop(progress);
    for (index, piece) in b"all work and no play makes a dull backup".chunks(8).enumerate() {
        let mut bytes = [0; 8];
        bytes[..piece.len()].copy_from_slice(piece);
        jobs.send(Chunk { index, bytes }).unwrap();
    }
    drop(jobs);
    let (mut started, mut total) = (0, 0);
    for report in reports {
        match report {
            Progress::Started(index) => started += index,
            Progress::Finished { index, length } => total += length * (index + 1),
        }
    }
    let mut archive: Vec<Chunk> = workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect();
    archive.sort_unstable_by_key(|chunk| chunk.index); // leak: archive.sort_unstable_by_key(|chunk| chunk.bytes);
    let order: Vec<_> = archive.iter().map(|chunk| chunk.index).collect();
    println!("{started} {total} {order:?}");
}
