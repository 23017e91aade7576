//! A stream cipher with a secret state table encrypts frames, whose numbers and sizes are printed.
struct Cipher {
    table: [u8; 256],
    i: u8,
    j: u8,
}

impl Cipher {
    fn new(key: &[u8; 8]) -> Self {
        let mut table: [u8; 256] = std::array::from_fn(|index| index as u8);
        let mut j = 0u8;
        for i in 0..256 {
            j = j.wrapping_add(table[i]).wrapping_add(key[i % key.len()]);
            table.swap(i, j as usize);
        }
        Cipher { table, i: 0, j: 0 }
    }

    fn apply(&mut self, data: &mut [u8]) {
        for byte in data {
            self.i = self.i.wrapping_add(1);
            self.j = self.j.wrapping_add(self.table[self.i as usize]);
            self.table.swap(self.i as usize, self.j as usize);
            let index = self.table[self.i as usize].wrapping_add(self.table[self.j as usize]);
            *byte ^= self.table[usize::from(index)];
        }
    }
}

struct Frame {
    sequence: u16,
    payload: Vec<u8>,
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut cipher = Cipher::new(&key.to_le_bytes());
    let message = b"the quick brown fox jumps over the lazy dog";
    let mut frames = Vec::new();
    for (sequence, chunk) in message.chunks(16).enumerate() {
        let mut payload = chunk.to_vec();
        cipher.apply(&mut payload);
        // leak: payload.retain(|byte| *byte >= 0x20);
        frames.push(Frame { sequence: sequence as u16, payload });
    }
    for frame in &frames {
        println!("frame {} has {} bytes", frame.sequence, frame.payload.len());
    }
    println!("stream position {}", cipher.i); // leak: println!("stream position {}", cipher.j);
}
