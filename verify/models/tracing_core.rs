//! Makes `tracing` a channel, at any level and whether or not a subscriber is installed.

use std::fmt::{self, Write};
use std::world::{self, LOG, LOGGER};

use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Dispatch, Event, Interest, LevelFilter, Metadata};

unsafe extern "Rust" {
    #[link_name = "ifc.original:<tracing_core::dispatcher::Dispatch>::event"]
    safe fn event(dispatch: &Dispatch, event: &Event);
    #[link_name = "ifc.original:<tracing_core::dispatcher::Dispatch>::new_span"]
    safe fn new_span(dispatch: &Dispatch, span: &Attributes) -> Id;
    #[link_name = "ifc.original:<tracing_core::dispatcher::Dispatch>::record"]
    safe fn record(dispatch: &Dispatch, span: &Id, values: &Record);
}

struct Observer;

impl Visit for Observer {
    fn record_debug(&mut self, _: &Field, value: &dyn fmt::Debug) {
        let _ = write!(LOGGER, "{value:?}");
    }

    fn record_str(&mut self, _: &Field, value: &str) {
        let _ = LOGGER.write_str(value);
    }

    /// A subscriber may show an error's sources, too.
    fn record_error(&mut self, _: &Field, error: &(dyn std::error::Error + 'static)) {
        for error in std::iter::successors(Some(error), |error| error.source()) {
            let _ = write!(LOGGER, "{error}");
        }
    }
}

/// Shows which call site was reached.
fn show(metadata: &'static Metadata) {
    world::emit::<LOG, _>(&metadata.line());
}

std::__replace! {
    ["<tracing_core::metadata::LevelFilter>::current"]
    fn() -> LevelFilter {
        unsafe { std::mem::transmute(world::unknown()) }
    }
    // The real one adds the call site to a list that all share.
    ["<tracing_core::callsite::DefaultCallsite>::interest"]
    fn(_callsite: &()) -> Interest {
        if world::maybe() { Interest::always() } else { Interest::never() }
    }
    ["<tracing_core::dispatcher::Dispatch>::enabled"]
    fn(_dispatch: &Dispatch, _metadata: &Metadata) -> bool {
        world::maybe()
    }
    ["<tracing_core::dispatcher::Dispatch>::event"]
    fn(dispatch: &Dispatch, happened: &Event) {
        show(happened.metadata());
        happened.record(&mut Observer);
        world::__ifc_permit(LOG);
        event(dispatch, happened)
    }
    ["<tracing_core::dispatcher::Dispatch>::new_span"]
    fn(dispatch: &Dispatch, span: &Attributes) -> Id {
        show(span.metadata());
        span.record(&mut Observer);
        world::__ifc_permit(LOG);
        new_span(dispatch, span)
    }
    ["<tracing_core::dispatcher::Dispatch>::record"]
    fn(dispatch: &Dispatch, span: &Id, values: &Record) {
        values.record(&mut Observer);
        world::__ifc_permit(LOG);
        record(dispatch, span, values)
    }
}
