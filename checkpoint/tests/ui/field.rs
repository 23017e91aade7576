use checkpoint::Checkpointable;

#[derive(Checkpointable)]
struct Server {
    port: u16,
    log: std::fs::File,
}

fn main() {}
