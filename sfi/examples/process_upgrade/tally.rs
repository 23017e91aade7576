//! What the two executables share.

#[sfi::interface]
pub trait Tally {
    fn add(&mut self, amount: u64);

    #[read_only]
    fn summary(&self) -> String;
}
