//! Workers sign jobs with a secret key and send back receipts, whose public parts are printed.
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

struct Job {
    id: usize,
    body: String,
}

struct Receipt {
    id: usize,
    length: usize,
    signature: u64,
}

fn sign(key: u64, body: &str) -> u64 {
    body.bytes().fold(key, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(1_099_511_628_211))
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (job_tx, job_rx) = mpsc::channel::<Job>();
    let (done_tx, done_rx) = mpsc::channel();
    let job_rx = Arc::new(Mutex::new(job_rx));
    let mut workers = Vec::new();
    for _ in 0..3 {
        let (jobs, done) = (Arc::clone(&job_rx), done_tx.clone());
        workers.push(thread::spawn(move || {
            loop {
                let next = jobs.lock().unwrap().recv();
                let Ok(job) = next else { break };
                let signature = sign(key, &job.body);
                // leak: if signature % 3 == 0 { continue; }
                done.send(Receipt { id: job.id, length: job.body.len(), signature }).unwrap();
            }
        }));
    }
    drop(done_tx);
    for (id, body) in ["alpha", "beta", "gamma", "delta"].iter().enumerate() {
        job_tx.send(Job { id, body: body.to_string() }).unwrap();
    }
    drop(job_tx);
    let mut receipts: Vec<Receipt> = done_rx.iter().collect();
    for worker in workers {
        worker.join().unwrap();
    }
    receipts.sort_by_key(|receipt| receipt.id); // leak: receipts.sort_by_key(|receipt| receipt.signature);
    let _combined = receipts.iter().fold(0, |all, receipt| all ^ receipt.signature);
    for receipt in &receipts {
        println!("job {} signed, {} bytes", receipt.id, receipt.length);
    }
}
