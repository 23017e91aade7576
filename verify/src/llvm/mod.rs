//! Reads a program's bitcode into our IR, through the toolchain's own LLVM.
//!
//! Nothing is linked ahead of time: `link` finds a symbol's definition, and `lower` reads its
//! code, when an engine first reaches it.

mod api;
mod call;
mod client;
mod constant;
mod debug;
mod entry;
mod fields;
mod link;
mod lower;
mod names;
mod roles;
mod site;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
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
    Address, Body, FuncId, Function, Global, GlobalId, Layout, LayoutId, Module, Origin, Param,
    Source,
};
use crate::policy::{self, External, Policy};

/// How a function of the models names the one that it stands in for.
const REPLACES: &str = "ifc.replace:";
/// How it names that function, to call it.
const ORIGINAL: &str = "ifc.original:";

/// A program, ready for an engine.
pub struct Loaded {
    /// Its code.
    pub module: Module,
    /// Its annotations, whether or not they are ever reached.
    pub sites: Vec<Site>,
    /// Whether anything in it could give data a label.
    pub has_labels: bool,
    /// The paths in the manifest that name none of its functions.
    pub unused: Vec<String>,
    /// Where each function of the user's that it has code for is declared, as a file and a line.
    pub instances: BTreeSet<(PathBuf, u32)>,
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
    let mut read = |paths: &[PathBuf]| -> Result<Vec<_>> {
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
        units: units.clone(),
        functions: Symbols::default(),
        globals: Symbols::default(),
        made: FxHashMap::default(),
        fields: fields::Known::default(),
    };
    let mut module = Module::default();
    let sites = loader.sites(&module, &units, &program.root);
    loader.declare(&module, &sites)?;
    let unused = loader.unused_roles();
    let has_sources = policy.roles.len() > unused.len() || loader.mentions(&policy::EXPOSERS);
    let has_labels = has_sources
        || sites
            .iter()
            .any(|site| !matches!(site.kind, SiteKind::Declassify | SiteKind::Endorse));
    module.used = own
        .iter()
        .flat_map(|&unit| site::used(unit))
        .map(|global| loader.global_id(&module, global))
        .collect();
    module.entries = loader.entries(&module, program.kind, &own, &units)?;
    let instances = loader.instances(&module, &own);
    module.set_source(Box::new(loader));
    Ok(Loaded {
        module,
        sites,
        has_labels,
        unused,
        instances,
    })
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
    /// All but those of std.
    units: Vec<api::Unit>,
    debug: DebugInfo,
    layout: DataLayout,
    policy: Rc<Policy>,
    /// The models, by the path of the function that each stands in for.
    replacements: FxHashMap<String, Value>,
    functions: Symbols,
    globals: Symbols,
    fields: fields::Known,
    /// The functions that we wrote, until they are asked for.
    made: FxHashMap<FuncId, (Option<Function>, Option<Body>)>,
}

impl Loader {
    fn function_id(&mut self, module: &Module, function: Value) -> FuncId {
        FuncId(self.functions.index(function, || module.add_function().0))
    }

    fn global_id(&mut self, module: &Module, global: Value) -> GlobalId {
        GlobalId(self.globals.index(global, || module.add_global().0))
    }

    fn make(&mut self, module: &Module, function: Function, body: Option<Body>) -> FuncId {
        let id = module.add_function();
        self.functions.values.push(Value::NULL);
        self.made.insert(id, (Some(function), body));
        id
    }

    /// Whether the program has or calls a function that one of these paths names.
    fn mentions(&self, paths: &[&str]) -> bool {
        let mut symbols = self
            .units
            .iter()
            .flat_map(|&unit| api::functions(unit))
            .map(api::name);
        let is_named = |symbol: &str, path: &str| {
            symbol.contains(path.rsplit("::").next().unwrap_or(path))
                && policy::refers_to(path, &names::path(&names::demangle(symbol)))
        };
        symbols.any(|symbol| paths.iter().any(|path| is_named(&symbol, path)))
    }

    fn instances(&mut self, module: &Module, units: &[api::Unit]) -> BTreeSet<(PathBuf, u32)> {
        let mut instances = BTreeSet::new();
        for function in units.iter().flat_map(|&unit| api::functions(unit)) {
            let name = names::demangle(&api::name(function));
            let is_std = ["core::", "alloc::", "std::"].iter().any(|krate| {
                name.trim_start_matches('<').starts_with(krate) && !name.contains(" as ")
            });
            if name.contains('<') && !is_std && api::is_declaration(function) == 0 {
                self.linker.session.materialise(function);
                let declared = self
                    .debug
                    .declaration(module, function)
                    .and_then(|loc| module.position([loc]));
                instances.extend(
                    declared
                        .filter(|at| at.origin == Origin::User)
                        .map(|at| (at.file, at.line)),
                );
            }
        }
        instances
    }

    fn unused_roles(&self) -> Vec<String> {
        let paths = self.policy.roles.iter().map(|role| &role.0);
        paths
            .filter(|path| !self.mentions(&[path]))
            .cloned()
            .collect()
    }

    fn exported(&mut self, path: &str) -> Option<Value> {
        let last = path.rsplit("::").next()?;
        let symbol = self.linker.symbols().find(|symbol| {
            symbol.contains(last) && names::path(&names::demangle(symbol)) == path
        })?;
        let symbol = symbol.to_owned();
        self.linker.find(&symbol)
    }

    fn copy_of(&self, path: &str) -> Option<Value> {
        let last = path.rsplit("::").next()?;
        let mut functions = self.units.iter().flat_map(|&unit| api::functions(unit));
        functions.find(|&function| {
            let symbol = api::name(function);
            symbol.contains(last)
                && is_local(function)
                && names::path(&names::demangle(&symbol)) == path
        })
    }

    fn lower(&mut self, module: &Module, function: Value, path: &str) -> Body {
        let declared = self.debug.declaration(module, function);
        let may_name_fields = !self.fields.declared.is_empty()
            && declared.is_some_and(|loc| module.origin(loc) != Origin::Std);
        let variables = if may_name_fields {
            self.typed_variables(module, function)
        } else {
            Vec::new()
        };
        self.linker.session.promote(function);
        let Lowering {
            mut body, values, ..
        } = Lowering::run(self, module, function, path);
        if may_name_fields {
            let variables: Vec<_> = variables
                .into_iter()
                .filter_map(|(value, layout)| Some((*values.get(&value)?, layout)))
                .collect();
            self.label_fields(module, function, &mut body, &variables);
        }
        body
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
        let path = if name.starts_with(ORIGINAL) {
            name.clone()
        } else {
            names::path(&name)
        };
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
        let definition = match path.strip_prefix(ORIGINAL) {
            // An `#[inline]` function is not exported, but each crate that calls it has a copy.
            Some(original) => self.exported(original).or_else(|| self.copy_of(original))?,
            None => model.unwrap_or_else(|| self.linker.resolve(declaration)),
        };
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
        let roles = self.policy.roles_of(&function.path);
        let mut body = match self.definition(self.functions.values[id.index()], &function.path) {
            Some(definition) => self.lower(module, definition, &function.path),
            None if roles.is_empty() => return None,
            None => self.foreign_body(module, function),
        };
        roles
            .into_iter()
            .for_each(|role| self.apply(role, function, &mut body));
        Some(body)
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
        let function = self.exported(path)?;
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
