//! A key ring behind a lock is rotated by one thread and read by others, which log only versions.
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, RwLock};
use std::thread;

struct Key {
    version: u32,
    material: [u8; 4],
    retired: bool,
}

struct Ring {
    keys: RwLock<Vec<Key>>,
    signed: AtomicUsize,
}

impl Ring {
    fn rotate(&self) -> u32 {
        let mut keys = self.keys.write().unwrap();
        let last = keys.last_mut().expect("a ring has a key");
        last.retired = true; // leak: last.retired = last.material[0] & 1 == 0;
        let material = last.material.map(|byte| byte.wrapping_mul(5).wrapping_add(1));
        let version = last.version + 1;
        keys.push(Key { version, material, retired: false });
        version
    }

    fn sign(&self, message: &str) -> (u32, u8) {
        let keys = self.keys.read().unwrap();
        let key = keys.iter().rev().find(|key| !key.retired).expect("one key is live");
        let tag = message.bytes().zip(key.material.iter().cycle()).fold(0, |tag, (byte, pad)| tag ^ byte ^ pad);
        self.signed.fetch_add(1, Ordering::Relaxed); // leak: self.signed.fetch_add(usize::from(tag), Ordering::Relaxed);
        (key.version, tag)
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let seed: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let first = Key { version: 1, material: seed.to_le_bytes(), retired: false };
    let ring = Ring { keys: RwLock::new(vec![first]), signed: AtomicUsize::new(0) };
    let rotated = Barrier::new(3);
    let versions = thread::scope(|scope| {
        let signers = ["alpha", "beta!"].map(|message| {
            let (ring, rotated) = (&ring, &rotated);
            scope.spawn(move || {
                rotated.wait();
                ring.sign(message)
            })
        });
        ring.rotate();
        ring.rotate();
        rotated.wait();
        signers.map(|signer| signer.join().unwrap().0)
    });
    println!("signed {} messages with {versions:?}", ring.signed.load(Ordering::Relaxed));
    for key in ring.keys.into_inner().unwrap() {
        println!("key {} {}", key.version, if key.retired { "retired" } else { "live" });
    }
}
