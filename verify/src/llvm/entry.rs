//! Finds where a program starts: `main`, each test, or a library's public functions.

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;

use super::api::{self, Unit, Value, kind, op};
use super::link::{EXTERNAL, is_definition};
use super::{Loader, names, site};
use crate::build::Kind;
use crate::ir::{
    Address, Block, Body, Entry, EntryKind, FuncId, Function, Module, Op, Operand, OperandKind,
    Origin, Source, Terminator, Type,
};

impl Loader {
    pub(super) fn entries(
        &mut self,
        module: &Module,
        kind: Kind,
        own: &[Unit],
        all: &[Unit],
    ) -> Result<Vec<Entry>> {
        let functions = || {
            own.iter()
                .flat_map(|&unit| api::functions(unit))
                .filter(|&function| is_definition(function))
        };
        if kind == Kind::Library {
            let public: Vec<_> = functions()
                .filter(|&function| self.is_public(module, function))
                .collect();
            let names: FxHashSet<_> = public
                .iter()
                .map(|&function| names::demangle(&api::name(function)))
                .collect();
            let is_returned = |&function: &Value| {
                let name = names::demangle(&api::name(function));
                name.rsplit_once("::{closure#")
                    .is_some_and(|(outer, rest)| names.contains(outer) && !rest.contains(':'))
            };
            let closures: Vec<_> = functions().filter(is_returned).collect();
            closures
                .iter()
                .for_each(|&closure| self.linker.session.materialise(closure));
            let entry = |&function| Entry {
                function: self.function_id(module, function),
                kind: EntryKind::Public,
            };
            let mut entries: Vec<_> = public.iter().map(entry).collect();
            entries.extend(self.clients(module, &public, &closures));
            return Ok(entries);
        }

        let start = self
            .linker
            .find("main")
            .context("the program has no `main`")?;
        let starts_rust = |call| callee_path(call) == "std::rt::lang_start";
        let Some(main) = self
            .calls(start)
            .find(|&call| starts_rust(call))
            .map(|call| api::operand(call, 0))
        else {
            return Ok(vec![Entry {
                function: self.function_id(module, start),
                kind: EntryKind::Main,
            }]);
        };
        let constructors = self.constructors(module, all);
        let main = self.linker.resolve(main);
        if let Some(harness) = self
            .calls(main)
            .find(|&call| callee_path(call).starts_with("test::test_main_static"))
        {
            let mut tests = Vec::new();
            let list = self.scalar(module, api::operand(harness, 0));
            if let Some(OperandKind::Global(list, _)) = list {
                self.functions_in(module, Address::Global(list, 0), &mut tests);
            }
            return Ok(tests
                .into_iter()
                .map(|test| self.start(module, &constructors, test, None))
                .collect());
        }

        let is_runner = |&function: &Value| {
            let symbol = api::name(function);
            symbol.contains("lang_start")
                && names::path(&names::demangle(&symbol)) == "std::rt::lang_start::{closure#0}"
        };
        let runner = functions()
            .find(is_runner)
            .context("this version of std calls `main` in a way that is not known")?;
        let (runner, main) = (
            self.function_id(module, runner),
            self.function_id(module, main),
        );
        Ok(vec![self.start(module, &constructors, runner, Some(main))])
    }

    fn calls(&mut self, function: Value) -> impl Iterator<Item = Value> + use<> {
        self.linker.session.materialise(function);
        let code = api::blocks(function).flat_map(api::instructions);
        code.filter(|&instruction| matches!(api::opcode(instruction), op::CALL | op::INVOKE))
    }

    /// Whether other crates can call a function. Closures and instances of generics are exported
    /// only to be shared.
    fn is_public(&mut self, module: &Module, function: Value) -> bool {
        const DEFAULT: u32 = 0;
        let is_exported =
            api::linkage(function) == EXTERNAL && api::visibility(function) == DEFAULT;
        // Each crate compiles its own copy of an `#[inline]` function, so none is exported.
        let has = |name| {
            api::attribute(function, api::FUNCTION_INDEX, api::attribute_kind(name))
                .some()
                .is_some()
        };
        if !(is_exported || has("inlinehint") || has("alwaysinline")) {
            return false;
        }
        let name = names::demangle(&api::name(function));
        if name.contains('{') || name.contains("::_::") || name.contains("__ifc") {
            return false;
        }
        self.linker.session.materialise(function);
        let declared = self.debug.declaration(module, function);
        declared.is_some_and(|loc| module.origin(loc) == Origin::User)
            && self.debug.type_arguments(module, function).is_empty()
    }

    /// The functions that run before `main`, less the proofs' own.
    fn constructors(&mut self, module: &Module, units: &[Unit]) -> Vec<FuncId> {
        let mut found = Vec::new();
        for global in units.iter().flat_map(|&unit| site::used(unit)) {
            let section = api::section(global);
            let ours = api::name(global).to_lowercase().contains("__ifc");
            if (section.starts_with(".init_array") || section.starts_with(".ctors")) && !ours {
                let id = self.global_id(module, global);
                self.functions_in(module, Address::Global(id, 0), &mut found);
            }
        }
        found
    }

    /// Collects the functions that a constant points to, through other constants.
    fn functions_in(&mut self, module: &Module, address: Address, found: &mut Vec<FuncId>) {
        match address {
            Address::Function(function) => found.push(function),
            Address::Global(global, _) => {
                for (_, address) in self
                    .global(module, global)
                    .init
                    .unwrap_or_default()
                    .relocations
                {
                    self.functions_in(module, address, found);
                }
            }
        }
    }

    /// Writes an entry that calls the constructors and then `function`. That is std's closure,
    /// which has captured `main`, or else a test, whose result goes to the stack.
    fn start(
        &mut self,
        module: &Module,
        constructors: &[FuncId],
        function: FuncId,
        main: Option<FuncId>,
    ) -> Entry {
        let mut body = Body::new(None, Origin::Std);
        let mut insts = Vec::new();
        let mut push = |ty, op| {
            let (inst, value) = body.define(ty, op, None);
            insts.push(inst);
            value
        };
        let callee = self.function(module, function);
        let size = callee
            .params
            .first()
            .and_then(|param| param.sret)
            .unwrap_or(8);
        let slot = push(Type::Ptr, Op::Alloca { size, align: 8 });
        for &constructor in constructors {
            let params = self.function(module, constructor).params;
            let args = params
                .iter()
                .map(|param| push(param.ty, Op::Unknown))
                .collect();
            push(
                Type::Void,
                Op::Call {
                    callee: Operand::function(constructor),
                    args,
                },
            );
        }
        if let Some(main) = main {
            push(
                Type::Void,
                Op::Store {
                    address: slot,
                    value: Operand::function(main),
                    atomic: false,
                },
            );
        }
        let args = vec![slot; callee.params.len()];
        let result = push(
            callee.result,
            Op::Call {
                callee: Operand::function(function),
                args,
            },
        );
        let code = if main.is_some() {
            result
        } else {
            Operand::int(Type::Int(32), 0)
        };
        body.blocks.push(Block {
            phis: Vec::new(),
            insts,
            terminator: Terminator::Return(Some(code)),
            loc: None,
        });

        let name = main.map_or(callee.name, |main| self.function(module, main).name);
        let signature = Function::entry(name, Vec::new(), code.ty);
        let id = self.make(module, signature, Some(body));
        Entry {
            function: id,
            kind: EntryKind::Main,
        }
    }
}

fn callee_path(call: Value) -> String {
    let callee = api::callee(call);
    if api::value_kind(callee) == kind::FUNCTION {
        names::path(&names::demangle(&api::name(callee)))
    } else {
        String::new()
    }
}
