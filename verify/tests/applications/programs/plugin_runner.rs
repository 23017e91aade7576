//! A runner catches the panics of its checks, which see a secret, and prints a summary.
use std::panic::{self, AssertUnwindSafe};

struct Context {
    replicas: u32,
    licence: u32,
    fingerprint: u32,
}

type Check = fn(&mut Context);

fn enough_replicas(context: &mut Context) {
    if context.replicas < 3 {
        panic!("only {} replicas", context.replicas); // leak: panic!("only {} replicas for licence {}", context.replicas, context.licence);
    }
}

fn fingerprint(context: &mut Context) {
    context.fingerprint = context.licence.wrapping_mul(2_654_435_761); // leak: context.fingerprint = 1000 / context.licence;
}

fn scale_up(context: &mut Context) {
    context.replicas *= 2;
}

const CHECKS: &[(&str, Check)] =
    &[("replicas", enough_replicas), ("fingerprint", fingerprint), ("scale", scale_up), ("replicas again", enough_replicas)];

#[ifc::track]
fn main() {
    #[label(secret)]
    let licence: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    panic::set_hook(Box::new(|_| {}));
    let mut context = Context { replicas: 2, licence, fingerprint: 0 };
    let (passed, failed): (Vec<_>, Vec<_>) = CHECKS
        .iter()
        .map(|(name, check)| (name, panic::catch_unwind(AssertUnwindSafe(|| check(&mut context)))))
        .partition(|(_, outcome)| outcome.is_ok());
    for (name, outcome) in failed {
        let payload = outcome.unwrap_err();
        println!("{name} failed: {}", payload.downcast_ref::<String>().map_or("no message", |text| text));
    }
    println!("{} passed", passed.len());
}
