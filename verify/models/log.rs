//! Makes `log` a channel, at any level and whether or not a logger is installed.

use std::fmt::Write;
use std::world::{self, LOG, LOGGER};

use log::{LevelFilter, Log, Metadata, Record};

unsafe extern "Rust" {
    #[link_name = "ifc.original:log::logger"]
    safe fn installed() -> &'static dyn Log;
}

struct Observer;

impl Log for Observer {
    fn enabled(&self, metadata: &Metadata) -> bool {
        installed().enabled(metadata) | world::maybe()
    }

    fn log(&self, record: &Record) {
        world::emit::<LOG, _>(&record.level());
        let _ = LOGGER.write_str(record.target());
        let _ = std::fmt::write(&mut LOGGER, *record.args());
        #[cfg(feature = "kv")]
        let _ = record.key_values().visit(&mut Observer);
        world::__ifc_permit(LOG);
        installed().log(record);
    }

    fn flush(&self) {
        world::__ifc_permit(LOG);
        installed().flush();
    }
}

#[cfg(feature = "kv")]
impl<'a> log::kv::VisitSource<'a> for Observer {
    fn visit_pair(
        &mut self,
        key: log::kv::Key<'a>,
        value: log::kv::Value<'a>,
    ) -> Result<(), log::kv::Error> {
        let _ = write!(LOGGER, "{key}{value}");
        Ok(())
    }
}

std::__replace! {
    ["log::logger"]
    fn() -> &'static dyn Log {
        &Observer
    }
    ["log::max_level"]
    fn() -> LevelFilter {
        unsafe { std::mem::transmute(world::unknown()) }
    }
}
