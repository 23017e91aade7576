//! Labels on each kind of variable, on parameters and on results.
#[ifc::label(secret)]
fn token(early: bool) -> Option<u32> {
    if early {
        return Some(1);
    }
    Some("2".parse::<u32>().ok()?)
}

struct Vault(String);

#[ifc::track]
impl Vault {
    #[label(secret)]
    fn open(&mut self) -> &mut String {
        &mut self.0
    }

    #[label(secret)]
    async fn fetch(&self) -> Result<Box<dyn std::fmt::Display>, std::num::ParseIntError> {
        Ok(Box::new(self.0.parse::<u8>()?))
    }

    #[label(secret)]
    fn digits(&self) -> impl Iterator<Item = u8> {
        self.0.bytes()
    }
}

#[ifc::track]
mod inner {
    pub fn log_in(user: &str, #[label(secret)] password: &str) {
        println!("{user}");
        println!("{password}"); // leak
    }
}

#[ifc::track]
fn main() {
    println!("{:?}", token(true)); // leak
    println!("{:?}", token(false)); // leak
    println!("{}", Vault("a".into()).open()); // leak
    println!("{}", Vault("a".into()).digits().count()); // leak
    inner::log_in("ann", "hunter2");

    #[label(secret)]
    let (left, [_, right]) = (1, [2, 3]);
    println!("{left}"); // leak
    println!("{right}"); // leak

    #[label(secret)]
    let Some(found) = Some(4) else { return };
    println!("{found}"); // leak

    #[label(secret)]
    let later: u8;
    later = 5;
    println!("{later}"); // leak

    #[label(secret)]
    let borrowed = &String::from("temporary");
    println!("{borrowed}"); // leak

    #[label(secret)]
    let mut grown = Vec::new();
    grown.push(6);
    println!("{}", grown[0]); // leak

    #[label(non-secret)]
    let relabelled = left;
    println!("{relabelled}"); // leak

    let show = |#[label(secret)] pin: u32| println!("{pin}"); // leak
    show(7);

    let vault = Vault("8".into());
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    let fetched = std::pin::pin!(vault.fetch()).poll(&mut context);
    println!("{}", matches!(fetched, std::task::Poll::Ready(Ok(_)))); // leak
}
