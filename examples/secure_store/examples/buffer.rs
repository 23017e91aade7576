//! A buffer that is printed, and another that holds a secret. `cargo ifc check` verifies `main`,
//! and `cargo ifc prove` verifies the harness. With the feature `buffer-leak`, both find a leak.

#[derive(Default)]
struct Buffer {
    data: Option<Vec<u8>>,
}

impl Buffer {
    fn append(&mut self, mut bytes: Vec<u8>) {
        match &mut self.data {
            Some(held) => held.append(&mut bytes),
            None => self.data = Some(bytes),
        }
    }
}

#[ifc::track]
fn serve(#[label(secret)] secret: u32) {
    let (mut shown, mut kept) = (Buffer::default(), Buffer::default());
    shown.append(vec![1, 2, 3]);
    let destination = if cfg!(feature = "buffer-leak") {
        &mut shown
    } else {
        &mut kept
    };
    destination.append(secret.to_le_bytes().to_vec());
    println!("{:?}", shown.data);
}

fn main() {
    serve(std::process::id());
}

#[ifc::proof]
fn the_secret_is_not_printed() {
    serve(ifc::any());
}
