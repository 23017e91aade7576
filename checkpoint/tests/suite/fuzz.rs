//! Crafted input, with right checksums, gives an error or a sound value.

use std::cell::RefCell;
use std::rc::Rc;

use checkpoint::wire::{Decoder, Encoder};
use checkpoint::{Checkpointable, Error, Snapshot};
use fastrand::Rng;

use crate::files::{Everything, Link, everything};
use crate::isomorphism::{Heap, Ref, mutate};
use crate::{file_of, scaled};

const HEADER: usize = 40;

/// Corrects the length of a file's records, and its checksums.
pub fn seal(file: &mut [u8]) {
    let Some(end) = file.len().checked_sub(4).filter(|&end| end >= HEADER) else {
        return;
    };
    let length = |at: usize| u64::from_le_bytes(file[at..][..8].try_into().unwrap());
    let records = ((end - HEADER) as u64)
        .wrapping_sub(length(12))
        .wrapping_sub(length(28));
    file[20..28].copy_from_slice(&records.to_le_bytes());
    for (from, to) in [(0, HEADER - 4), (HEADER, end)] {
        let sum = crc32fast::hash(&file[from..to]);
        file[to..][..4].copy_from_slice(&sum.to_le_bytes());
    }
}

fn corrupt(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let [at, from] = [(); 2].map(|()| rng.usize(8..bytes.len() - 8));
        match rng.u8(..8) {
            0 => bytes[at] = rng.u8(..),
            1 | 2 => bytes[at] = rng.u8(..4),
            3 => bytes[at] = bytes[at].wrapping_add(if rng.bool() { 1 } else { 255 }),
            4 => bytes[at..][..rng.usize(..8)].fill(0xff),
            5 => bytes.copy_within(from..from + rng.usize(..8), at),
            6 => bytes.insert(at, rng.u8(..3)),
            _ => drop(bytes.remove(at)),
        }
    }
    bytes
}

/// Corrupts a value's file and message. `inspect` looks at all of each value that comes of them.
fn fuzz<T: Checkpointable>(
    value: &T,
    rng: &mut Rng,
    rounds: usize,
    mut inspect: impl FnMut(&T),
) -> usize {
    let (file, mut message) = (file_of(value), Vec::new());
    Encoder::new().encode(value, &mut message).unwrap();
    let mut place: T = crate::load(&file).unwrap();
    let mut accepted = 0;
    for _ in 0..rounds {
        inspect(&place);
        let mut crafted = corrupt(&file, rng);
        seal(&mut crafted);
        if let Ok(snapshot) = Snapshot::<T>::read_from(&crafted[..]) {
            accepted += 1;
            assert!(snapshot.summary().size <= crafted.len() && snapshot.to_dot().ends_with("}\n"));
            let restored = place.restore(&snapshot);
            for result in [snapshot.rebuild().map(|value| inspect(&value)), restored] {
                assert!(
                    !matches!(result, Err(Error::Damaged { .. })),
                    "load accepted damage"
                );
            }
        }
        let decoded = Decoder::new().decode::<T>(&mut &corrupt(&message, rng)[..]);
        decoded.iter().for_each(&mut inspect);
    }
    inspect(&place);
    accepted
}

/// `CHECKPOINT_FUZZ_SEED` and `CHECKPOINT_FUZZ_ROUNDS` give another run, or a longer one.
fn settings(rounds: usize) -> (Rng, usize) {
    let setting = |name| {
        std::env::var(name)
            .ok()
            .map(|text| text.parse::<u64>().unwrap())
    };
    let rng = Rng::with_seed(setting("CHECKPOINT_FUZZ_SEED").unwrap_or(0));
    (
        rng,
        setting("CHECKPOINT_FUZZ_ROUNDS").map_or(scaled(rounds), |rounds| rounds as usize),
    )
}

#[test]
fn every_kind_of_type() {
    let (mut rng, rounds) = settings(6000);
    let inspect = |value: &Everything| assert!(format!("{value:?}").starts_with("Everything"));
    assert!(fuzz(&everything(), &mut rng, rounds, inspect) > 0);
}

#[test]
fn graphs() {
    let (mut rng, rounds) = settings(6000);
    for _ in 0..rounds.div_ceil(100) {
        let (mut roots, mut heap) = (vec![Ref::default()], Heap::default());
        let nodes = mutate(&mut roots, &mut rng, 40);
        heap.shape(&nodes);
        fuzz(&nodes, &mut rng, 100, |roots| drop(heap.shape(roots)));
    }
}

fn decode<T: Checkpointable>(records: &[u8], offsets: &[u64]) -> Error {
    let mut message = (records.len() as u64).to_le_bytes().to_vec();
    message.extend((offsets.len() as u32).to_le_bytes());
    message.extend(
        records
            .iter()
            .copied()
            .chain(offsets.iter().flat_map(|at| at.to_le_bytes())),
    );
    Decoder::new()
        .decode::<T>(&mut &message[..])
        .err()
        .expect("it was accepted")
}

#[test]
fn known_attacks() {
    #[derive(Checkpointable)]
    struct Frozen(Option<Rc<Frozen>>);
    let huge = [0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f];
    let errors = [
        (decode::<Vec<()>>(&huge, &[]), "malformed"),
        (decode::<Vec<u64>>(&huge, &[]), "malformed"),
        (decode::<Link>(&[1, 0].repeat(100_000), &[]), "too deeply"),
        (decode::<Link>(&[1, 1, 0, 0, 0, 0, 0], &[]), "overlap"),
        (decode::<Frozen>(&[1, 1, 0, 0, 0].repeat(2), &[5]), "cycle"),
        (decode::<Rc<u8>>(&[1, 0, 0, 0], &[u64::MAX]), "no value"),
        (
            decode::<(Rc<u8>, Rc<RefCell<u8>>)>(&[1, 0, 0, 0, 1, 0, 0, 0, 7], &[8]),
            "two types",
        ),
        (decode::<u8>(&[1, 2], &[]), "no value"),
    ];
    for (error, reason) in errors {
        assert!(
            matches!(error, Error::Damaged { .. }) && error.to_string().contains(reason),
            "{error}"
        );
    }
}
