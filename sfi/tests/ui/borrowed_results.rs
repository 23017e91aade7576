#[sfi::interface]
trait Lender {
    fn name(&self) -> &str;
    fn named<'a>(&'a self) -> Option<&'a str>;
    fn items(&self) -> impl Iterator<Item = u32>;
}

fn main() {}
