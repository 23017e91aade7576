//! What reaches stderr. The hook is global, so each case runs in a process of its own.

use sfi::Domain;

use crate::fixtures::*;

fn has_location() -> bool {
    let error = fails!(Domain::new().execute(|| panic!("contained")), Fault);
    assert_eq!(error.fault().unwrap().message, "contained");
    error.fault().unwrap().location.is_some()
}

fn print_panics_as(name: &'static str) {
    let hook = move |info: &std::panic::PanicHookInfo| {
        eprintln!("{name}: {}", info.payload().downcast_ref::<&str>().unwrap());
    };
    std::panic::set_hook(Box::new(hook));
}

#[test]
fn only_other_panics_reach_the_users_hook() {
    let outcome = in_child(|| {
        let other = || assert!(std::panic::catch_unwind(|| panic!("other")).is_err());
        print_panics_as("first");
        assert!(has_location());
        other();
        print_panics_as("second");
        assert!(!has_location());
        sfi::chain_panic_hook();
        assert!(has_location());
        other();
    });
    let expected = "first: other\nsecond: contained\nsecond: other\n";
    outcome.inspect(|outcome| assert_eq!(*outcome, (true, expected.to_owned())));
}

#[test]
fn a_panic_that_aborts_still_prints() {
    let outcome = in_child(|| {
        _ = Domain::new().execute(|| {
            let _guard = on_drop(|| panic!("the second"));
            panic!("the first");
        });
    });
    if let Some((succeeded, stderr)) = outcome {
        let words = ["the first", "the second", "during cleanup", file!()];
        assert!(
            !succeeded && words.iter().all(|word| stderr.contains(word)),
            "{stderr}"
        );
    }
}

#[test]
fn the_first_domain_may_be_made_during_unwinding() {
    let outcome = in_child(|| {
        let unwound = std::panic::catch_unwind(|| {
            let _guard = on_drop(|| assert!(!has_location()));
            panic!("outer");
        });
        assert!(unwound.is_err() && has_location());
    });
    outcome.inspect(|(succeeded, stderr)| assert!(succeeded, "{stderr}"));
}
