//! Three threads joined by bounded channels parse, seal and count records.
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

struct Record {
    line: usize,
    amount: u32,
    seal: Option<u32>,
}

fn stage<A, B>(input: Receiver<A>, output: SyncSender<B>, mut work: impl FnMut(A) -> Option<B> + Send + 'static) -> JoinHandle<()>
where
    A: Send + 'static,
    B: Send + 'static,
{
    thread::spawn(move || {
        while let Ok(item) = input.recv() {
            if let Some(result) = work(item) {
                if output.send(result).is_err() {
                    return;
                }
            }
        }
    })
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (lines_tx, lines_rx) = sync_channel::<(usize, &str)>(8);
    let (parsed_tx, parsed_rx) = sync_channel(2);
    let (sealed_tx, sealed_rx) = sync_channel(2);
    let parser = stage(lines_rx, parsed_tx, |(line, text)| Some(Record { line, amount: text.parse().ok()?, seal: None }));
    let sealer = stage(parsed_rx, sealed_tx, move |mut record: Record| {
        record.seal = Some(record.amount ^ key); // leak: record.seal = record.amount.checked_sub(key);
        // leak: record.amount = record.amount.max(key);
        Some(record)
    });
    for item in ["12", "oops", "300", "7"].into_iter().enumerate() {
        lines_tx.send(item).unwrap();
    }
    drop(lines_tx);
    let mut total = 0u64;
    for record in sealed_rx {
        total += u64::from(record.amount);
        println!("line {} sealed: {}", record.line, record.seal.is_some());
    }
    parser.join().unwrap();
    sealer.join().unwrap();
    println!("total {total}");
}
