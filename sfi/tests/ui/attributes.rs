#[sfi::interface(dynamic)]
trait Counter {
    #[read_only]
    fn bump(&mut self);
}

#[sfi::interface]
struct NotATrait;

#[derive(sfi::Exchange)]
struct Typo(#[exchange(trust)] u32);

fn main() {}
