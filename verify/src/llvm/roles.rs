//! Makes functions the sources and channels that the policy says they are.

use super::Loader;
use crate::ir::{
    Block, Body, Function, Inst, Mark, Module, Op, Operand, OperandKind, Origin, Terminator, Type,
    ValueId,
};
use crate::policy::{Buffer, Effect, External, Label, Length, Returns, Role};

impl Loader {
    /// The body of a foreign function that the policy vouches for: it computes with its arguments.
    pub(super) fn foreign_body(&mut self, module: &Module, function: &Function) -> Body {
        let buffers = |length| {
            let pointers =
                (0..function.params.len()).filter(|&index| function.params[index].ty == Type::Ptr);
            &*Vec::leak(pointers.map(|pointer| Buffer { pointer, length }).collect())
        };
        let returns = if function.result == Type::Ptr {
            Returns::Foreign
        } else {
            Returns::Number
        };
        let effect = Effect {
            sink: None,
            input: false,
            reads: buffers(Length::Indirect),
            writes: buffers(Length::Rest),
            returns,
        };
        let external = Function {
            external: Some(External::Effect(effect)),
            ..function.clone()
        };
        let callee = Operand::function(self.make(module, external, None));

        let mut body = Body::new(None, Origin::Dependency);
        let args = function
            .params
            .iter()
            .map(|param| Operand {
                ty: param.ty,
                kind: OperandKind::Value(body.add_value(param.ty)),
            })
            .collect();
        let (call, result) = body.define(function.result, Op::Call { callee, args }, None);
        let terminator = Terminator::Return((result.ty != Type::Void).then_some(result));
        body.blocks.push(Block {
            phis: Vec::new(),
            insts: vec![call],
            terminator,
            loc: None,
        });
        body
    }

    pub(super) fn apply(&self, role: Role, function: &Function, body: &mut Body) {
        let parameter = |index: usize| Operand {
            ty: function.params[index].ty,
            kind: OperandKind::Value(ValueId(index as u32)),
        };
        let indirect_result = function.params.first().and_then(|param| param.sret);
        let mut prologue = Vec::new();
        match role {
            Role::Pure => {}
            Role::Source(label) => {
                for index in 0..body.blocks.len() {
                    let Terminator::Return(result) = body.blocks[index].terminator else {
                        continue;
                    };
                    let mut epilogue = Vec::new();
                    if let Some(size) = indirect_result {
                        let op = Op::Mark {
                            mark: Mark::Raise(label),
                            address: parameter(0),
                            size,
                            layout: None,
                        };
                        epilogue.push(body.define(Type::Void, op, body.loc).0);
                    }
                    let result = result.map(|value| {
                        mark_value(
                            body,
                            value,
                            Mark::Raise(label),
                            &mut prologue,
                            &mut epilogue,
                        )
                    });
                    body.blocks[index].insts.extend(epilogue);
                    body.blocks[index].terminator = Terminator::Return(result);
                }
            }
            Role::Channel(bound) => {
                let emit = Mark::Emit(
                    self.policy
                        .add_channel(format!("`{}`", function.path), bound),
                );
                let arguments =
                    (usize::from(indirect_result.is_some())..function.params.len()).map(parameter);
                let mut code = Vec::new();
                // The constant stands for the call itself.
                for argument in arguments.chain([Operand::int(Type::Int(8), 0)]) {
                    mark_value(body, argument, emit, &mut prologue, &mut code);
                }
                // The leak is where the channel is called.
                prologue.extend(code.into_iter().map(|inst| Inst { loc: None, ..inst }));
                prologue.push(
                    body.define(
                        Type::Void,
                        Op::Permit(bound.without(Label::UNTRUSTED)),
                        body.loc,
                    )
                    .0,
                );
            }
        }
        body.blocks[0].insts.splice(0..0, prologue);
    }
}

/// Marks a value by way of a stack slot, and gives it back.
fn mark_value(
    body: &mut Body,
    value: Operand,
    mark: Mark,
    slots: &mut Vec<Inst>,
    code: &mut Vec<Inst>,
) -> Operand {
    let size = value.ty.size();
    let (slot, address) = body.define(Type::Ptr, Op::Alloca { size, align: 8 }, None);
    slots.push(slot);
    for op in [
        Op::Store {
            address,
            value,
            atomic: false,
        },
        Op::Mark {
            mark,
            address,
            size,
            layout: None,
        },
    ] {
        code.push(body.define(Type::Void, op, body.loc).0);
    }
    let (load, marked) = body.define(
        value.ty,
        Op::Load {
            address,
            atomic: false,
        },
        body.loc,
    );
    code.push(load);
    marked
}
