use checkpoint::Checkpointable;

#[derive(Checkpointable)]
struct Unknown(#[checkpoint(skipped)] u8);

#[derive(Checkpointable)]
struct Both(#[checkpoint(skip, identity)] u8);

#[derive(Checkpointable)]
struct Ambiguous {
    #[checkpoint(renamed_from = "old")]
    new: u8,
    old: u8,
}

#[derive(Checkpointable)]
union Either {
    byte: u8,
}

fn main() {
    let _ = Unknown(1).checkpoint();
}
