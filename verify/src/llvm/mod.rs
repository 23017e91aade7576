//! Reads a program's bitcode into our IR, through the toolchain's own LLVM.
//!
//! Nothing is linked ahead of time: [`link`] finds a symbol's definition, and [`lower`] reads its
//! code, when an engine first reaches it.

mod api;
mod call;
mod constant;
mod debug;
mod entry;
mod link;
mod lower;
mod names;
mod site;

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use self::api::{DataLayout, FUNCTION_INDEX, Value, kind};
use self::constant::lower_type;
use self::debug::DebugInfo;
use self::link::{Linker, is_local};
use self::lower::Lowering;
pub use self::site::{Site, SiteKind};
use crate::build::Program;
use crate::ir::{
    Address, Body, FuncId, Function, Global, GlobalId, Layout, LayoutId, Module, Param, Source,
};
use crate::policy::{External, Policy};

/// How a function of the models names the one that it stands in for.
const REPLACES: &str = "ifc.replace:";

/// A program, ready for an engine.
pub struct Loaded {
    /// Its code.
    pub module: Module,
    /// Its annotations, whether or not they are ever reached.
    pub sites: Vec<Site>,
}

/// Loads LLVM from this shared library.
///
/// # Errors
///
/// If it cannot be loaded, or lacks a function that we need.
pub fn open(library: &Path) -> Result<()> {
    api::open(library).with_context(|| {
        format!("cannot load the toolchain's LLVM from {}; use Rust 1.88 or later, from rustup or conda-forge", library.display())
    })
}

/// Reads a program, after [`open`].
///
/// # Errors
///
/// If one of its files is missing or damaged.
pub fn load(program: &Program, policy: &Rc<Policy>) -> Result<Loaded> {
    let mut linker = Linker::new();
    let mut read = |paths: &[std::path::PathBuf]| -> Result<Vec<_>> {
        Ok(paths
            .iter()
            .map(|path| linker.add(path))
            .collect::<Result<Vec<_>>>()?
            .concat())
    };
    let own = read(&program.objects)?;
    let units = [own.clone(), read(&program.libraries)?].concat();
    for library in &program.standard {
        linker.offer(library)?;
    }
    let first = *own
        .first()
        .with_context(|| format!("rustc left no bitcode for `{}`", program.name))?;

    let functions = || units.iter().flat_map(|&unit| api::functions(unit));
    let replacement = |function| {
        Some((
            api::name(function).strip_prefix(REPLACES)?.to_owned(),
            function,
        ))
    };
    let mut loader = Loader {
        debug: DebugInfo::new(linker.session.context, program.folders.clone()),
        layout: api::data_layout(first),
        policy: Rc::clone(policy),
        replacements: functions().filter_map(replacement).collect(),
        linker,
        functions: Symbols::default(),
        globals: Symbols::default(),
        made: FxHashMap::default(),
    };
    let mut module = Module::default();
    let sites = loader.sites(&module, &units, &program.root);
    module.used = own
        .iter()
        .flat_map(|&unit| site::used(unit))
        .map(|global| loader.global_id(&module, global))
        .collect();
    module.entries = loader.entries(&module, program.kind, &own, &units)?;
    module.set_source(Box::new(loader));
    Ok(Loaded { module, sites })
}

/// The indices handed out for functions, or for globals.
#[derive(Default)]
struct Symbols {
    /// One declaration or definition for each index.
    values: Vec<Value>,
    by_value: FxHashMap<Value, u32>,
    by_name: FxHashMap<String, u32>,
}

impl Symbols {
    fn index(&mut self, value: Value, add: impl FnOnce() -> u32) -> u32 {
        *self.by_value.entry(value).or_insert_with(|| {
            let add = || {
                self.values.push(value);
                add()
            };
            if is_local(value) {
                add()
            } else {
                *self.by_name.entry(api::name(value)).or_insert_with(add)
            }
        })
    }
}

struct Loader {
    linker: Linker,
    debug: DebugInfo,
    layout: DataLayout,
    policy: Rc<Policy>,
    /// The models, by the path of the function that each stands in for.
    replacements: FxHashMap<String, Value>,
    functions: Symbols,
    globals: Symbols,
    /// The entries that we wrote, until they are asked for.
    made: FxHashMap<FuncId, (Option<Function>, Option<Body>)>,
}

impl Loader {
    fn function_id(&mut self, module: &Module, function: Value) -> FuncId {
        FuncId(self.functions.index(function, || module.add_function().0))
    }

    fn global_id(&mut self, module: &Module, global: Value) -> GlobalId {
        GlobalId(self.globals.index(global, || module.add_global().0))
    }

    fn text(&mut self, module: &Module, address: Address, length: u64) -> Option<String> {
        let Address::Global(id, offset) = address else {
            return None;
        };
        let bytes = self.global(module, id).init?.bytes;
        String::from_utf8(
            bytes
                .get(offset as usize..)?
                .get(..length as usize)?
                .to_vec(),
        )
        .ok()
    }

    fn signature(&self, function: Value) -> Function {
        let attribute =
            |index, name| api::attribute(function, index, api::attribute_kind(name)).some();
        let pointee = |index, name| {
            attribute(index, name)
                .map(|found| api::size_of(self.layout, api::attribute_type(found)))
        };
        let params = (1..=api::count_params(function)).map(|index| Param {
            ty: lower_type(self.layout, api::type_of(api::param(function, index - 1))),
            sret: pointee(index, "sret"),
            byval: pointee(index, "byval"),
            dereferenceable: attribute(index, "dereferenceable").map_or(0, api::attribute_number),
            read_only: attribute(index, "readonly")
                .or(attribute(index, "readnone"))
                .is_some(),
        });
        let symbol = api::name(function);
        let name = names::demangle(&symbol);
        let path = names::path(&name);
        Function {
            params: params.collect(),
            result: lower_type(self.layout, api::return_type(api::global_type(function))),
            no_return: attribute(FUNCTION_INDEX, "noreturn").is_some(),
            no_unwind: attribute(FUNCTION_INDEX, "nounwind").is_some(),
            external: External::named(&path),
            symbol,
            name,
            path,
        }
    }

    /// The code to run for a function: its model's if it has one, or else its own.
    fn definition(&mut self, declaration: Value, path: &str) -> Option<Value> {
        let model = self.replacements.get(path).copied();
        let model = model.filter(|&model| api::global_type(model) == api::global_type(declaration));
        let definition = model.unwrap_or_else(|| self.linker.resolve(declaration));
        let found =
            api::value_kind(definition) == kind::FUNCTION && api::is_declaration(definition) == 0;
        found.then(|| self.linker.session.materialise(definition))?;
        Some(definition)
    }
}

impl Source for Loader {
    fn function(&mut self, _: &Module, id: FuncId) -> Function {
        let made = self.made.get_mut(&id).and_then(|made| made.0.take());
        made.unwrap_or_else(|| self.signature(self.functions.values[id.index()]))
    }

    fn body(&mut self, module: &Module, id: FuncId) -> Option<Body> {
        if let Some(made) = self.made.get_mut(&id) {
            return made.1.take();
        }
        let function = module.function(id);
        let definition = self.definition(self.functions.values[id.index()], &function.path)?;
        self.linker.session.promote(definition);
        Some(Lowering::run(self, module, definition, &function.path).body)
    }

    fn global(&mut self, module: &Module, id: GlobalId) -> Global {
        let global = self.linker.resolve(self.globals.values[id.index()]);
        let name = names::demangle(&api::name(global));
        let is_variable = api::value_kind(global) == kind::VARIABLE;
        // std saves the command line in these before `main`.
        let set_early =
            name.starts_with("std::") && (name.contains("::ARGC") || name.contains("::ARGV"));
        let value = (is_variable && !set_early)
            .then(|| api::initializer(global))
            .and_then(Value::some);
        Global {
            name,
            size: if is_variable {
                api::size_of(self.layout, api::global_type(global))
            } else {
                0
            },
            align: api::alignment(global).max(1).into(),
            constant: is_variable && api::is_constant(global) != 0,
            thread_local: is_variable && api::is_thread_local(global) != 0,
            init: value.and_then(|value| self.data(module, value)),
        }
    }

    fn find(&mut self, module: &Module, path: &str) -> Option<FuncId> {
        let last = path.rsplit("::").next()?;
        let symbol = self.linker.symbols().find(|symbol| {
            symbol.contains(last) && names::path(&names::demangle(symbol)) == path
        })?;
        let function = self.linker.find(&symbol.to_owned())?;
        Some(self.function_id(module, function))
    }

    fn layout(&mut self, module: &Module, id: LayoutId) -> Layout {
        self.debug.layout(module, id)
    }

    fn type_arguments(&mut self, module: &Module, id: FuncId) -> Vec<LayoutId> {
        let definition = self.functions.values[id.index()]
            .some()
            .and_then(|function| self.definition(function, ""));
        definition.map_or_else(Vec::new, |function| {
            self.debug.type_arguments(module, function)
        })
    }
}
