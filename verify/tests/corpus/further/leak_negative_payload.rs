//! leak: the payload of a variant may be a negative number, though a capacity never is.
use std::num::NonZeroI64;

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret = std::env::args().nth(1).unwrap();
    let balance = (std::env::args().count() as i64).wrapping_sub(5);
    if let Some(balance) = NonZeroI64::new(balance)
        && balance.get() < 0
    {
        println!("{secret}");
    }
}
