//! Writes the clients of a library: for each of its types, an entry that gets a value from one
//! public function and passes it to the others, in any order. That is how a secret which one
//! method stores reaches the next. Returned closures and futures are called in the same way.

use indexmap::IndexMap;

use super::api::{self, Value};
use super::{Loader, names};
use crate::ir::{
    Block, BlockId, Body, Entry, EntryKind, Field, FuncId, Function, LayoutId, Mark, Module, Op,
    Operand, OperandKind, Origin, Param, Shape, Terminator, Type,
};
use crate::policy::Label;

/// A function that returns a value of some type, perhaps inside a `Result` or an `Option`.
struct Maker {
    function: Value,
    size: u64,
    /// Where the value is in the result.
    offset: u64,
    /// The result's tag, the tags of its variants, and that of the one with the value.
    wrapper: Option<(Field, Vec<u128>, Option<u128>)>,
}

/// How a parameter receives a value.
#[derive(Clone, Copy)]
enum Passed {
    Address,
    /// The whole of a small value, or one half of a pair.
    Part {
        second: bool,
    },
}

#[derive(Default)]
struct Interface {
    makers: Vec<Maker>,
    users: IndexMap<Value, Vec<(usize, Passed)>>,
}

impl Loader {
    /// `closures` are those declared in the `public` functions.
    pub(super) fn clients(
        &mut self,
        module: &Module,
        public: &[Value],
        closures: &[Value],
    ) -> Vec<Entry> {
        let mut interfaces: IndexMap<String, Interface> = IndexMap::new();
        for &function in public {
            if let Some((name, maker)) = self.maker(module, function) {
                interfaces.entry(name).or_default().makers.push(maker);
            }
        }
        for &function in public.iter().chain(closures) {
            let variables = self.debug.variables(module, function);
            for index in 0..api::count_params(function) {
                let param = api::param(function, index);
                let name = api::name(param);
                let (variable, half) = name.split_once('.').unwrap_or((&name, ""));
                let Some(&(_, layout)) = variables
                    .iter()
                    .find(|known| known.0 == variable && variable != "_0")
                else {
                    continue;
                };
                let is_large = self.debug.layout(module, layout).size > 16;
                let (layout, passed) = match self.pointee(module, layout) {
                    Some(pointee) => (pointee, Passed::Address),
                    None if is_large && half.is_empty() => (layout, Passed::Address),
                    None => (
                        layout,
                        Passed::Part {
                            second: half == "1",
                        },
                    ),
                };
                let name = self.debug.layout(module, layout).name;
                if is_own(&name, function) {
                    interfaces
                        .entry(name)
                        .or_default()
                        .users
                        .entry(function)
                        .or_default()
                        .push((index as usize, passed));
                }
            }
        }

        let mut entries = Vec::new();
        for (name, Interface { makers, users }) in &interfaces {
            // A caller may also have made the value from its public fields.
            let from_nothing = (makers.is_empty() && users.len() > 1).then_some(None);
            for maker in makers
                .iter()
                .map(Some)
                .chain(from_nothing)
                .filter(|_| !users.is_empty())
            {
                let function = Client::write(self, module, name, maker, users);
                entries.push(Entry {
                    function,
                    kind: EntryKind::Public,
                });
            }
        }
        entries
    }

    /// What a reference points to, be it pinned or not.
    fn pointee(&mut self, module: &Module, id: LayoutId) -> Option<LayoutId> {
        let layout = self.debug.layout(module, id);
        match layout.shape {
            Shape::Pointer(pointee) if layout.name.starts_with('&') => pointee,
            Shape::Struct(fields) if layout.name.starts_with("core::pin::Pin<") => {
                self.pointee(module, fields.first()?.layout)
            }
            _ => None,
        }
    }

    fn maker(&mut self, module: &Module, function: Value) -> Option<(String, Maker)> {
        let result = self.debug.result(module, function)?;
        let result = self.debug.layout(module, result);
        let mut maker = Maker {
            function,
            size: result.size,
            offset: 0,
            wrapper: None,
        };
        let mut name = result.name;
        if let ("core::result::Result" | "core::option::Option", Shape::Enum { tag, variants }) =
            (&*names::path(&name), result.shape)
        {
            let success = variants
                .iter()
                .find(|variant| variant.name == "Ok" || variant.name == "Some")?;
            let Shape::Struct(fields) = self.debug.layout(module, success.layout).shape else {
                return None;
            };
            maker.offset = fields.first()?.offset;
            maker.wrapper = tag.map(|tag| {
                (
                    tag,
                    variants.iter().filter_map(|variant| variant.tag).collect(),
                    success.tag,
                )
            });
            name = self.debug.layout(module, fields.first()?.layout).name;
        }
        is_own(&name, function).then_some((name, maker))
    }
}

/// Whether a type is of the crate that a function is in.
fn is_own(ty: &str, function: Value) -> bool {
    let name = names::demangle(&api::name(function));
    let is_std = |krate| matches!(krate, "core" | "alloc" | "std" | "ifc_std");
    ty.split_once("::")
        .is_some_and(|(krate, _)| !is_std(krate) && name.contains(&format!("{krate}::")))
}

/// One entry, as it is written. Each argument that is not the value is a parameter of its own.
struct Client<'a> {
    loader: &'a mut Loader,
    module: &'a Module,
    body: Body,
    spare: std::vec::IntoIter<Operand>,
}

impl<'a> Client<'a> {
    fn write(
        loader: &'a mut Loader,
        module: &'a Module,
        name: &str,
        maker: Option<&Maker>,
        users: &IndexMap<Value, Vec<(usize, Passed)>>,
    ) -> FuncId {
        let called = maker
            .iter()
            .map(|maker| maker.function)
            .chain(users.keys().copied());
        let pointer = Param {
            ty: Type::Ptr,
            sret: None,
            byval: None,
            dereferenceable: 0,
            read_only: false,
        };
        let all = called.flat_map(|function| loader.signature(function).params);
        let params: Vec<_> = [pointer]
            .into_iter()
            .chain(all.map(|param| Param {
                ty: param.ty,
                ..pointer
            }))
            .collect();
        let mut body = Body::new(None, Origin::Std);
        let spare = Vec::from_iter(params.iter().map(|param| Operand {
            ty: param.ty,
            kind: OperandKind::Value(body.add_value(param.ty)),
        }));
        let mut client = Client {
            loader,
            module,
            body,
            spare: spare.into_iter(),
        };

        let [start, choose, end] = [(); 3].map(|()| client.block());
        let mut value = client.spare.next().expect("the first parameter is there");
        client.end(start, Terminator::Jump(choose));
        if let Some(maker) = maker {
            value = client.make(maker, choose, end);
        }
        let mut cases = Vec::new();
        for (&function, passed) in users {
            let block = client.block();
            client.call(block, function, value, passed);
            client.end(block, Terminator::Jump(choose));
            cases.push((cases.len() as u128, block));
        }
        let value = client.push(choose, Type::Int(32), Op::Unknown);
        client.end(
            choose,
            Terminator::Switch {
                value,
                cases,
                default: end,
            },
        );

        let Client {
            loader, mut body, ..
        } = client;
        body.tidy();
        loader.make(
            module,
            Function::entry(format!("a user of {name}"), params, Type::Void),
            Some(body),
        )
    }

    fn block(&mut self) -> BlockId {
        self.body.blocks.push(Block {
            phis: Vec::new(),
            insts: Vec::new(),
            terminator: Terminator::Return(None),
            loc: None,
        });
        BlockId(self.body.blocks.len() as u32 - 1)
    }

    fn end(&mut self, block: BlockId, terminator: Terminator) {
        self.body.blocks[block.index()].terminator = terminator;
    }

    fn push(&mut self, block: BlockId, ty: Type, op: Op) -> Operand {
        let (inst, result) = self.body.define(ty, op, None);
        self.body.blocks[block.index()].insts.push(inst);
        result
    }

    fn slot(&mut self, size: u64) -> Operand {
        self.push(BlockId(0), Type::Ptr, Op::Alloca { size, align: 32 })
    }

    fn load(&mut self, block: BlockId, ty: Type, base: Operand, offset: u64) -> Operand {
        let address = self.push(block, Type::Ptr, Op::offset(base, offset as i64));
        self.push(
            block,
            ty,
            Op::Load {
                address,
                atomic: false,
            },
        )
    }

    /// Calls a function, and gives its result, or the address of that if it is returned in memory.
    fn call(
        &mut self,
        block: BlockId,
        function: Value,
        value: Operand,
        passed: &[(usize, Passed)],
    ) -> (Operand, bool) {
        let Function { params, result, .. } = self.loader.signature(function);
        let mut args: Vec<_> = self.spare.by_ref().take(params.len()).collect();
        for &(index, passed) in passed {
            let ty = params[index].ty;
            args[index] = match passed {
                Passed::Address => value,
                Passed::Part { second: false } => self.load(block, ty, value, 0),
                Passed::Part { second: true } => self.load(
                    block,
                    ty,
                    value,
                    params[index - 1].ty.size().next_multiple_of(ty.size()),
                ),
            };
        }
        let slot = params
            .first()
            .and_then(|first| first.sret)
            .map(|size| self.slot(size));
        args.splice(..usize::from(slot.is_some()), slot);
        let callee = Operand::function(self.loader.function_id(self.module, function));
        let result = self.push(block, result, Op::Call { callee, args });
        (slot.unwrap_or(result), slot.is_some())
    }

    /// Makes the value in the first block, which then goes to `made` if there is one.
    fn make(&mut self, maker: &Maker, made: BlockId, failed: BlockId) -> Operand {
        let block = BlockId(0);
        let (mut whole, is_in_memory) =
            self.call(block, maker.function, Operand::int(Type::Ptr, 0), &[]);
        if !is_in_memory {
            let (value, address) = (whole, self.slot(maker.size.max(whole.ty.size())));
            if value.ty != Type::Void {
                self.push(
                    block,
                    Type::Void,
                    Op::Store {
                        address,
                        value,
                        atomic: false,
                    },
                );
            }
            whole = address;
        }
        if let Some((tag, tags, success)) = &maker.wrapper {
            // What a caller reveals by going on only after a success is that caller's affair.
            let size = self.loader.debug.layout(self.module, tag.layout).size;
            let (ty, address) = (Type::Int(size as u32 * 8), self.slot(size));
            let value = self.load(block, ty, whole, tag.offset);
            self.push(
                block,
                Type::Void,
                Op::Store {
                    address,
                    value,
                    atomic: false,
                },
            );
            self.push(
                block,
                Type::Void,
                Op::Mark {
                    mark: Mark::Lower(Label(!0)),
                    address,
                    size,
                    layout: None,
                },
            );
            let value = self.load(block, ty, address, 0);
            let target = |tag| if tag == *success { made } else { failed };
            let cases = tags.iter().map(|&tag| (tag, target(Some(tag)))).collect();
            self.end(
                block,
                Terminator::Switch {
                    value,
                    cases,
                    default: target(None),
                },
            );
        }
        self.push(block, Type::Ptr, Op::offset(whole, maker.offset as i64))
    }
}
