//! Each contained panic is a `tracing` event.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

struct OnEvent<F>(F);

impl<F: Fn(&Event<'_>) + 'static> Subscriber for OnEvent<F> {
    fn event(&self, event: &Event<'_>) {
        (self.0)(event);
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "sfi"
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_fault_is_an_event() {
    let fields = Arc::<Mutex<String>>::default();
    let seen = fields.clone();
    let collector = OnEvent(move |event: &Event<'_>| {
        event.record(&mut |field: &tracing::field::Field, value: &dyn Debug| {
            writeln!(seen.lock().unwrap(), "{field}={value:?}").unwrap();
        });
    });
    let fault = || sfi::Domain::named("codec").execute(|| panic!("bad frame"));
    let error = tracing::subscriber::with_default(collector, fault).unwrap_err();
    let fields = fields.lock().unwrap();
    let location = format!("location={}", file!());
    for expected in [
        &error.to_string(),
        "domain_name=\"codec\"",
        "method=\"execute\"",
        &location,
    ] {
        assert!(fields.contains(expected), "{expected} is not in {fields}");
    }
}

#[test]
#[cfg(feature = "checkpoint")]
fn nothing_that_a_subscriber_does_cuts_a_recovery_short() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("bomb");
        }
    }

    #[sfi::interface]
    trait Text {
        fn text(&self) -> String;
    }
    impl Text for String {
        fn text(&self) -> String {
            self.clone()
        }
    }

    #[derive(checkpoint::Checkpointable)]
    struct Never;
    impl Text for Never {
        fn text(&self) -> String {
            String::new()
        }
    }
    impl From<String> for Never {
        fn from(_: String) -> Self {
            panic!("no conversion")
        }
    }

    // The fault is logged while the conversion has the state, and the object none.
    let domain = sfi::Domain::new();
    let make = || sfi::RRef::new("kept".to_owned()).into_dyn::<dyn Text>();
    let object = domain.execute(make).unwrap();
    let upgrade = sfi::Upgrade::new().convert::<String, Never>(&domain, &object);
    let subscriber = OnEvent(|_: &Event<'_>| std::panic::panic_any(Bomb));
    let outcome = tracing::subscriber::with_default(subscriber, || upgrade.apply());
    assert!(matches!(outcome, Err(sfi::Error::Upgrade(_))));
    assert_eq!(object.text().unwrap(), "kept");
}
