//! Injects panics into three cooperating services, under each recovery policy, and compares their
//! joint state with a reference model after each.
//!
//! `cargo run --release --example fault_campaign`

#[path = "fault_campaign/injector.rs"]
mod injector;
#[path = "fault_campaign/model.rs"]
mod model;
#[path = "fault_campaign/services.rs"]
mod services;

use std::collections::BTreeMap;
use std::process::ExitCode;

use clap::Parser;
use injector::Point;
use model::Books;
use services::{Policy, Shop};

/// Injects panics into a shop of three services, and counts how each policy copes.
#[derive(Parser)]
struct Options {
    /// Panics to inject under each policy.
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    panics: u32,
    /// Seeds the requests and the places of the panics.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, Default)]
struct Outcomes {
    /// The services are as the model, in which the failed request never happened.
    recovered: u32,
    /// A service refuses further calls.
    stopped: u32,
    /// The services go on, with a state or an answer that is not the model's.
    inconsistent: u32,
}

impl Outcomes {
    fn total(self) -> u32 {
        self.recovered + self.stopped + self.inconsistent
    }

    fn print(self, name: &str) {
        let share = 100.0 * f64::from(self.recovered) / f64::from(self.total());
        let Self {
            recovered,
            stopped,
            inconsistent,
        } = self;
        println!(
            "{name:<28}{:>8}{recovered:>11}{stopped:>9}{inconsistent:>14}{share:>12.2}%",
            self.total()
        );
    }
}

fn campaign(policy: Policy, options: &Options) -> BTreeMap<Point, Outcomes> {
    let mut rng = fastrand::Rng::with_seed(options.seed);
    let mut books = Books::opening();
    let mut shop = Shop::open(policy, &books);
    let mut outcomes = BTreeMap::<_, Outcomes>::new();
    for _ in 0..options.panics {
        // The panic comes some way into the next few requests, so each point that runs is as
        // likely as any other.
        injector::arm(rng.u32(..200));
        let mut answers_agree = true;
        let point = loop {
            let request = books.random_request(&mut rng);
            let answer = shop.serve(request);
            match injector::fired() {
                Some(point) if answer.is_err() => break point,
                // The services absorbed the panic, so the request counts.
                Some(point) => {
                    answers_agree &= answer == Ok(books.apply(request));
                    break point;
                }
                None => answers_agree &= answer == Ok(books.apply(request)),
            }
        };
        let tally = outcomes.entry(point).or_default();
        match shop.audit() {
            Ok(actual) if actual == books && answers_agree => {
                tally.recovered += 1;
                continue;
            }
            Err(sfi::Error::Stopped(_)) if answers_agree => tally.stopped += 1,
            _ => tally.inconsistent += 1,
        }
        shop = Shop::open(policy, &books);
    }
    outcomes
}

fn sum(outcomes: &BTreeMap<Point, Outcomes>) -> Outcomes {
    outcomes
        .values()
        .fold(Outcomes::default(), |sum, next| Outcomes {
            recovered: sum.recovered + next.recovered,
            stopped: sum.stopped + next.stopped,
            inconsistent: sum.inconsistent + next.inconsistent,
        })
}

fn heading(first: &str) {
    println!("{first:<28}  panics  recovered  stopped  inconsistent  % recovered");
}

fn main() -> ExitCode {
    let options = Options::parse();
    heading("policy");
    sum(&campaign(Policy::Rebuild, &options)).print("rebuild");
    sum(&campaign(Policy::Pessimistic, &options)).print("pessimistic");
    let default = campaign(Policy::Default, &options);
    sum(&default).print("default");

    println!();
    heading("default, by kind of point");
    for (point, outcomes) in &default {
        outcomes.print(point.describe());
    }
    ExitCode::from(u8::from(sum(&default).inconsistent > 0))
}
