#[sfi::interface]
trait Smuggler {
    fn hidden(&self) -> std::borrow::Cow<str>;
    fn through<'a>(&'a self, out: &mut &'a str);
    async fn later<'a>(&'a self, out: &mut &'a str);
}

fn main() {}
