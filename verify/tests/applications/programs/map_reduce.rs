//! Mapper threads send keyed secret amounts to a reducer, which publishes only the counts.
use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::thread;

enum Report {
    Amount { region: String, value: u64 },
    Malformed(usize),
    Finished,
}

#[derive(Default)]
struct Totals {
    rows: u32,
    value: u64,
}

fn map(lines: &[&str], rate: &u64, out: &mpsc::Sender<Report>) -> Result<(), mpsc::SendError<Report>> {
    for line in lines {
        let mut parts = line.splitn(2, ':');
        match (parts.next(), parts.next().and_then(|units| units.parse::<u64>().ok())) {
            (Some(region), Some(units)) => out.send(Report::Amount { region: region.to_owned(), value: units * rate })?,
            _ => out.send(Report::Malformed(line.len()))?, // leak: _ => out.send(Report::Malformed(*rate as usize))?,
        }
    }
    out.send(Report::Finished)
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let rate: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let rate = Arc::new(rate);
    let shards = vec![vec!["eu:3", "us:10"], vec!["eu:4", "garbage"], vec!["asia:1"]];
    let mut running = shards.len();
    let (tx, rx) = mpsc::channel();
    for shard in shards {
        let (tx, rate) = (tx.clone(), Arc::clone(&rate));
        thread::spawn(move || map(&shard, &rate, &tx).is_ok());
    }
    let mut totals: HashMap<String, Totals> = HashMap::new();
    while running > 0 {
        match rx.recv().expect("a mapper is still running") {
            Report::Amount { region, value } => {
                let total = totals.entry(region).or_default();
                total.rows += 1; // leak: total.rows += u32::from(value > 0);
                total.value += value;
            }
            Report::Malformed(length) => eprintln!("skipped a line of {length} bytes"),
            Report::Finished => running -= 1,
        }
    }
    let mut regions: Vec<&String> = totals.keys().collect();
    regions.sort();
    for region in regions {
        println!("{region}: {} rows", totals[region].rows);
    }
}
