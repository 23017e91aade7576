//! Each contained panic is a `tracing` event.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

struct Collector(Arc<Mutex<String>>);

impl Subscriber for Collector {
    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &tracing::field::Field, value: &dyn Debug| {
            writeln!(self.0.lock().unwrap(), "{field}={value:?}").unwrap();
        });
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
    let fault = || sfi::Domain::named("codec").execute(|| panic!("bad frame"));
    let error = tracing::subscriber::with_default(Collector(fields.clone()), fault).unwrap_err();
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
