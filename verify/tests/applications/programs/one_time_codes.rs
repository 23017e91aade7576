//! One-time codes come from a secret seed through a block hash; only the verdict on each is declassified.
struct Hasher {
    state: [u32; 4],
    pending: Vec<u8>,
    blocks: usize,
}

impl Hasher {
    fn new() -> Self {
        Self { state: [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476], pending: Vec::new(), blocks: 0 }
    }

    fn update(&mut self, bytes: &[u8]) -> &mut Self {
        self.pending.extend_from_slice(bytes);
        while self.pending.len() >= 16 {
            let block: Vec<u8> = self.pending.drain(..16).collect();
            for (index, word) in block.chunks_exact(4).enumerate() {
                let word = u32::from_le_bytes(word.try_into().unwrap());
                self.state[index] = (self.state[index] ^ word).rotate_left(7).wrapping_add(self.state[(index + 3) % 4]);
            }
            self.blocks += 1;
        }
        self
    }

    fn finish(&mut self) -> [u8; 16] {
        self.update(&[0x80; 16]);
        let mut digest = [0; 16];
        for (bytes, word) in digest.chunks_mut(4).zip(self.state) {
            bytes.copy_from_slice(&word.to_be_bytes());
        }
        digest
    }
}

fn code(seed: &[u8], step: u64) -> u32 {
    let digest = Hasher::new().update(seed).update(&step.to_be_bytes()).finish();
    let offset = usize::from(digest[15] & 7);
    u32::from_be_bytes([digest[offset], digest[offset + 1], digest[offset + 2], digest[offset + 3]]) % 1_000_000
}

fn verify(seed: &[u8], now: u64, typed: &str) -> bool {
    let accepted = (now / 30 - 1..=now / 30 + 1).any(|step| format!("{:06}", code(seed, step)) == typed);
    // leak: if !accepted { eprintln!("expected {:06}", code(seed, now / 30)); }
    ifc::declassify!(accepted)
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let seed = std::env::args().nth(1).unwrap();
    for (now, typed) in [(3000, "123456"), (3031, "000000")] {
        println!("t={now}: {}", if verify(seed.as_bytes(), now, typed) { "accepted" } else { "rejected" });
    }
    let mut manifest = Hasher::new();
    manifest.update(b"release 1.4.2"); // leak: manifest.update(b"release 1.4.2").update(seed.as_bytes());
    let first = manifest.finish()[0];
    println!("manifest {first:02x} over {} blocks", manifest.blocks);
}
