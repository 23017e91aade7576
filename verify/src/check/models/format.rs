//! The formatters of numbers and of quoted text, which are long and say only one thing: what they
//! write depends on the value and on the options.

use super::{Args, Special};
use crate::check::call::{Exits, Unwind};
use crate::check::domain::{Depth, Kind, Range, Taint, Val, Value};
use crate::check::state::Flow;
use crate::check::{Analysis, Overrun, Result};
use crate::ir::{FuncId, Origin};

/// Where a `Formatter` keeps its writer, that one's vtable, and its options.
const WRITER: i64 = 0;
const VTABLE: i64 = 8;
const OPTIONS: i64 = 16;
/// Where the vtable of a `fmt::Write` has `write_str` and `write_char`.
const WRITE_STR: i64 = 24;
const WRITE_CHAR: i64 = 32;
const ROUNDS: usize = 40;

/// The size of the value, if this is the path of such a formatter. A `str` has none.
pub fn leaf(path: &str) -> Option<Option<u32>> {
    let (ty, style) = path
        .strip_prefix('<')?
        .strip_suffix(">::fmt")?
        .split_once(" as core::fmt::")?;
    Some(Some(match ty {
        "str" if style == "Debug" => return Some(None),
        "u8" | "i8" => 1,
        "u16" | "i16" => 2,
        "u32" | "i32" | "f32" | "char" => 4,
        "u64" | "i64" | "usize" | "isize" | "f64" => 8,
        "u128" | "i128" => 16,
        _ => return None,
    }))
}

impl Analysis<'_> {
    pub(super) fn format(
        &mut self,
        mut flow: Flow,
        size: Option<u32>,
        args: &Args,
        unwind: Unwind,
    ) -> Result<Exits> {
        let (mut taint, formatter) = match size {
            Some(size) => (
                self.read(&flow, &args[0], size).into_value(size).taint(),
                &args[1],
            ),
            None => (self.scan(&flow, &args[0], &args[1]), &args[2]),
        };
        taint.add(self.load(&flow, formatter, OPTIONS, 8).taint());
        let (writer, vtable) = (
            self.load(&flow, formatter, WRITER, 8),
            self.load(&flow, formatter, VTABLE, 8),
        );
        let mut text = Special::Text.pointer();
        text.stain(taint, Depth::Full);
        let length = Val::computed(Range::new(0, i64::MAX as u64, 1), taint);
        let mut calls = vec![(self.load(&flow, &vtable, WRITE_STR, 8), vec![text, length])];
        let write_char = self.load(&flow, &vtable, WRITE_CHAR, 8);
        let own = |index: usize| {
            self.module
                .body(FuncId(index as u32))
                .is_some_and(|body| body.origin != Origin::Std)
        };
        if write_char
            .pointers()
            .any(|piece| piece.base.kind() == Kind::Function && own(piece.base.index()))
        {
            calls.push((
                write_char,
                vec![Val::computed(Range::new(0, char::MAX.into(), 1), taint)],
            ));
        }

        // The writer is called once or more, and how often depends on the value too.
        let since = self.moment(&flow);
        let (opened, mut exits) = (self.open(&mut flow, taint), Exits::default());
        for round in 0..ROUNDS {
            let (mut after, parted) = (Exits::default(), self.moment(&flow));
            for (method, rest) in &calls {
                let args: Vec<Value> = [flow.follow(writer.clone())]
                    .into_iter()
                    .chain(rest.iter().cloned())
                    .map(Value::from)
                    .collect();
                let own = self.call(flow.clone(), method, &args, 1, unwind)?;
                after.merge(own, parted, &self.space);
            }
            let next = after.normal.take();
            exits.merge(after, since, &self.space);
            match next {
                Some(next) if round == 0 => flow = next,
                Some(next) if flow.widen(&next) => {}
                None if round == 0 => return Ok(exits),
                _ => {
                    exits.normal = Some(flow);
                    for flow in exits.flows().filter(|flow| flow.open & opened != 0) {
                        flow.outlast(opened, &self.space);
                        flow.result.value = settled(&flow.result.value, taint);
                    }
                    exits.close_unshared(since, &self.space);
                    return Ok(exits);
                }
            }
        }
        Err(Overrun)
    }

    /// Formats `fmt::Arguments` into an object that gathers their label.
    pub(super) fn write_format(
        &mut self,
        flow: Flow,
        gatherer: &Val,
        arguments: &[Val],
        unwind: Unwind,
    ) -> Result<Exits> {
        let Some(write) = *self
            .effects
            .format_write
            .get_or_init(|| self.module.find("core::fmt::write"))
        else {
            self.doubt_code("formatting with this version of std");
            return Ok(flow.giving(Val::exact(0), 1).into());
        };
        let args = [gatherer.clone(), Special::GatherVtable.pointer()]
            .into_iter()
            .chain(arguments.iter().cloned());
        self.call_function(
            flow,
            write,
            &args.map(Value::from).collect::<Vec<_>>(),
            1,
            unwind,
        )
    }
}

fn settled(result: &Value, taint: Taint) -> Value {
    let mut val = result.clone().into_scalar(1);
    val.stain(taint, Depth::Full);
    val.settle();
    val.into()
}
