//! Times checkpoints beside rkyv, bincode and a deep copy.
//!
//! `cargo bench -p beyond-checkpoint -- WORD...` runs the groups whose names have a word in them.
//! `tenfold` runs the four shapes at ten million nodes.

mod shapes;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use checkpoint::{Checkpointable, Journal, Snapshot, undo, wire};
use fastrand::Rng;
use rkyv::api::high::HighDeserializer;
use rkyv::rancor::{Failure, Strategy};
use rkyv::ser::Serializer;
use rkyv::ser::allocator::{Arena, ArenaHandle};
use rkyv::ser::sharing::Share;
use rkyv::util::AlignedVec;
use shapes::{Copies, Item, Record, Shape, Trie};
use timing::{Comparison, report, selected};

type Reused<'a> = Strategy<Serializer<&'a mut AlignedVec, ArenaHandle<'a>, &'a mut Share>, Failure>;

/// rkyv, with all its buffers reused.
#[derive(Default)]
struct Rkyv {
    bytes: AlignedVec,
    arena: Arena,
    share: Share,
}

impl Rkyv {
    fn save(&mut self, value: &impl for<'a> rkyv::Serialize<Reused<'a>>) {
        self.bytes.clear();
        self.share.clear();
        let mut serializer =
            Serializer::new(&mut self.bytes, self.arena.acquire(), &mut self.share);
        rkyv::api::serialize_using(value, &mut serializer).unwrap();
    }

    #[allow(unsafe_code)]
    fn load<T: rkyv::Archive<Archived: rkyv::Deserialize<T, HighDeserializer<Failure>>>>(
        &self,
    ) -> T {
        // SAFETY: `save` wrote these bytes for a `T`. This is rkyv's fastest way, with no checks.
        unsafe { rkyv::from_bytes_unchecked::<T, Failure>(&self.bytes) }.unwrap()
    }
}

/// Makes the allocator merge the blocks that were freed, which the next case would pay for.
fn settle_heap() {
    drop(black_box(Vec::<u8>::with_capacity(4096)));
}

/// Times making a value, but not dropping it.
fn making<T>(mut make: impl FnMut() -> T) -> impl FnMut(u64) -> Duration {
    let mut once = move |_| {
        let start = Instant::now();
        let value = black_box(make());
        let elapsed = start.elapsed();
        drop(value);
        settle_heap();
        elapsed
    };
    move |calls| (0..calls).map(&mut once).sum()
}

/// How many times as fast as rkyv: save, restore and rebuild.
fn shape<T>(name: &str, nodes: usize) -> Option<[f64; 3]>
where
    T: Shape + for<'a> rkyv::Serialize<Reused<'a>>,
    T::Archived: rkyv::Deserialize<T, HighDeserializer<Failure>>,
{
    let title = format!("{name}/{nodes}:");
    selected(&title).then_some(())?;
    let mut rng = Rng::with_seed(nodes as u64);
    let mut value = T::new(nodes, &mut rng);
    let rounds = (3_000_000 / nodes as u32).clamp(if nodes > 1_000_000 { 2 } else { 4 }, 100);
    let config = bincode::config::standard().with_fixed_int_encoding();

    let (mut snapshot, mut rkyv, mut encoded) =
        (value.checkpoint().unwrap(), Rkyv::default(), Vec::new());
    let mut copies = Copies::new();
    let save = Comparison::new(format!("{title} save, per node"), nodes as u64)
        .rounds(rounds)
        .case("checkpoint_into", || {
            value.checkpoint_into(&mut snapshot).unwrap()
        })
        .case("rkyv", || rkyv.save(&value))
        .case("bincode (duplicates shared values)", || {
            encoded.clear();
            bincode::encode_into_std_write(&value, &mut encoded, config).unwrap();
        })
        .run();

    let rebuild = Comparison::new(format!("{title} rebuild, per node"), nodes as u64)
        .rounds(rounds.div_ceil(2))
        .self_timed("rebuild", making(|| snapshot.rebuild().unwrap()))
        .self_timed("rkyv", making(|| rkyv.load::<T>()))
        .self_timed(
            "bincode",
            making(|| bincode::decode_from_slice::<T, _>(&encoded, config).unwrap()),
        )
        .self_timed(
            "deep copy with an address table",
            making(|| {
                copies.clear();
                value.deep_copy(&mut copies)
            }),
        )
        .run();

    let mut replaced = rkyv.load::<T>();
    let restore = Comparison::new(format!("{title} restore, per node"), nodes as u64)
        .rounds(rounds.div_ceil(2))
        .case("restore", || {
            value.disturb(&mut rng);
            value.restore(&snapshot).unwrap();
        })
        .self_timed("rkyv, and dropping the old value", |calls| {
            let start = Instant::now();
            (0..calls).for_each(|_| replaced = rkyv.load());
            (start.elapsed(), settle_heap()).0
        })
        .run();

    let ratios = [
        save.ns("rkyv") / save.ns("checkpoint_into"),
        restore.ns("rkyv, and dropping the old value") / restore.ns("restore"),
        rebuild.ns("rkyv") / rebuild.ns("rebuild"),
    ];
    println!(
        "  {} bytes, and {} in rkyv",
        snapshot.size(),
        rkyv.bytes.len()
    );
    print_ratios(
        ratios,
        if nodes >= 1_000_000 {
            ">= 3 if scattered"
        } else {
            ">= 2 in the mean"
        },
    );
    Some(ratios)
}

fn print_ratios([save, restore, rebuild]: [f64; 3], save_target: &str) {
    report("save, times as fast as rkyv", save, save_target);
    report("restore, times as fast as rkyv", restore, ">= 3");
    report("rebuild, times as fast as rkyv", rebuild, ">= 1");
}

fn slices(len: usize) {
    let value: RefCell<Vec<u64>> = RefCell::new((0..len as u64).collect());
    let (snapshot, copy) = (
        RefCell::new(value.borrow().checkpoint().unwrap()),
        value.clone(),
    );
    let times = Comparison::new(format!("slice of {len} u64, per 1000"), len as u64 / 1000)
        .case("memcpy out", || {
            black_box(&mut *copy.borrow_mut()).copy_from_slice(&value.borrow())
        })
        .case("checkpoint_into", || {
            value
                .borrow()
                .checkpoint_into(&mut snapshot.borrow_mut())
                .unwrap()
        })
        .case("memcpy back", || {
            black_box(&mut *value.borrow_mut()).copy_from_slice(&copy.borrow())
        })
        .case("restore", || {
            value.borrow_mut().restore(&snapshot.borrow()).unwrap()
        })
        .run();
    report(
        "checkpoint_into / memcpy",
        times.ns("checkpoint_into") / times.ns("memcpy out"),
        "<= 1.2",
    );
    report(
        "restore / memcpy",
        times.ns("restore") / times.ns("memcpy back"),
        "<= 1.2",
    );
}

fn files() {
    let nodes = 100_000;
    let snapshot = Trie::new(nodes, &mut Rng::with_seed(1))
        .checkpoint()
        .unwrap();
    let (mut file, mut written) = (Vec::new(), Vec::new());
    snapshot.write_to(&mut file).unwrap();
    Comparison::new("file of a trie in memory, per node", nodes as u64)
        .rounds(20)
        .case("write_to", || {
            written.clear();
            snapshot.write_to(&mut written).unwrap();
        })
        .case("read_from", || {
            drop(Snapshot::<Trie>::read_from(&file[..]).unwrap())
        })
        .run();
}

fn small() {
    #[derive(Checkpointable, Default)]
    struct State {
        flows: undo::Map<u64, u64>,
        packets: u64,
    }
    let (mut idle, mut idle_journal) = (State::default(), Journal::new());
    let (mut state, mut journal) = (State::default(), Journal::new());
    let mut plain = HashMap::<u64, u64>::new();
    let (mut encoder, mut decoder, mut message) =
        (wire::Encoder::new(), wire::Decoder::new(), Vec::new());
    Comparison::new("small operations", 1)
        .case("begin and commit", || {
            idle_journal.begin(&mut idle).unwrap();
            black_box(&mut idle).packets += 1;
            idle_journal.commit(&mut idle);
        })
        .case("begin, update a map, and commit", || {
            journal.begin(&mut state).unwrap();
            *black_box(&mut state).flows.entry(black_box(7)).or_default() += 1;
            journal.commit(&mut state);
        })
        .case("update a plain map", || {
            *black_box(&mut plain).entry(black_box(7)).or_default() += 1
        })
        .case("encode and decode two integers", || {
            message.clear();
            encoder
                .encode(&black_box((1u32, 2u64)), &mut message)
                .unwrap();
            black_box(decoder.decode::<(u32, u64)>(&mut &message[..]).unwrap());
        })
        .run();
}

fn main() {
    let mut all = Vec::new();
    for nodes in [1000, 100_000, 1_000_000] {
        all.extend(shape::<Trie>("trie", nodes));
        all.extend(shape::<Vec<Record>>("records", nodes));
        all.extend(shape::<HashMap<String, String>>("strings", nodes));
        all.extend(shape::<Vec<Box<Item>>>("boxes", nodes));
        if selected("slices") {
            slices(nodes);
        }
    }
    if !all.is_empty() {
        let mean =
            |job: usize| all.iter().map(|ratios| ratios[job].ln()).sum::<f64>() / all.len() as f64;
        println!("\ngeometric means of {} cases", all.len());
        print_ratios([0, 1, 2].map(|job| mean(job).exp()), ">= 2");
    }
    // Ten times the largest usual size takes minutes and gigabytes, so it runs only by name.
    if std::env::args().any(|word| word.starts_with("tenfold")) {
        let nodes = 10_000_000;
        shape::<Trie>("tenfold/trie", nodes);
        shape::<Vec<Record>>("tenfold/records", nodes);
        shape::<HashMap<String, String>>("tenfold/strings", nodes);
        shape::<Vec<Box<Item>>>("tenfold/boxes", nodes);
    }
    if selected("files") {
        files();
    }
    if selected("small") {
        small();
    }
}
