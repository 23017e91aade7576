//! LLVM's pure functions: checked arithmetic, bit counting, vectors and floating point.

use super::instructions::{binary, lanes, less, magnitude, sorted, width, with_flag};
use super::{Executor, Step};
use crate::ir::{BinaryOp, Operand, Pure, Type};
use crate::prove::term::{Graph, Operator, Term, ones, signed};
use crate::prove::trace::Obstacle;

impl Executor<'_> {
    pub fn intrinsic(
        &mut self,
        path: Term,
        function: &Pure,
        operands: &[Operand],
        args: &[Term],
        ty: Type,
    ) -> Step<Term> {
        let to = width(ty) / lanes(ty);
        let Pure::Other(name) = function else {
            let result = self.each_lane(ty, args, |graph, args| {
                Some(integer(graph, function, args, to))
            });
            return Ok(result.expect("integer functions are total"));
        };
        let count = operands.first().map_or(1, |first| lanes(first.ty));
        vector(&mut self.graph, name, count, args)
            .or_else(|| self.each_lane(ty, args, |graph, args| float(graph, name, args, to)))
            .ok_or_else(|| {
                let what = format!("the operation `{name}` on these operands");
                self.abandon(path, Obstacle::Operation(what))
            })
    }
}

fn integer(graph: &mut Graph, function: &Pure, args: &[Term], to: u32) -> Term {
    let (a, width) = (args[0], graph.width(args[0]));
    match *function {
        Pure::Overflowing { op, signed } => {
            let (value, overflows) = overflowing(graph, op, signed, a, args[1]);
            with_flag(graph, value, overflows)
        }
        Pure::Saturating { op, signed } => {
            let (value, overflows) = overflowing(graph, op, signed, a, args[1]);
            let downwards = if signed {
                graph.sign(a)
            } else {
                Term::FALSE.negated_if(op == BinaryOp::Sub)
            };
            let highest = ones(width) >> u32::from(signed);
            let [low, high] = [!highest, highest].map(|limit| graph.constant(limit, width));
            let limit = graph.choose(downwards, low, high);
            graph.choose(overflows, limit, value)
        }
        Pure::Min { signed } => sorted(graph, signed, a, args[1])[0],
        Pure::Max { signed } => sorted(graph, signed, a, args[1])[1],
        Pure::ThreeWay { signed } => {
            let (same, below) = (graph.equal(a, args[1]), less(graph, signed, a, args[1]));
            let [minus, zero, plus] = [u128::MAX, 0, 1].map(|sign| graph.constant(sign, to));
            let sign = graph.choose(below, minus, plus);
            graph.choose(same, zero, sign)
        }
        Pure::Abs => magnitude(graph, a),
        Pure::CountOnes => (0..width).fold(graph.constant(0, width), |count, bit| {
            let bit = graph.extract(a, bit, 1);
            let bit = graph.resize(bit, width);
            graph.binary(Operator::Add, count, bit)
        }),
        Pure::LeadingZeros | Pure::TrailingZeros => {
            (0..width)
                .rev()
                .fold(graph.constant(width.into(), width), |more, zeros| {
                    let bit = if *function == Pure::LeadingZeros {
                        width - 1 - zeros
                    } else {
                        zeros
                    };
                    let (set, zeros) = (
                        graph.extract(a, bit, 1),
                        graph.constant(zeros.into(), width),
                    );
                    graph.choose(set, zeros, more)
                })
        }
        Pure::SwapBytes | Pure::ReverseBits => {
            let mut pieces = split(
                graph,
                a,
                if *function == Pure::SwapBytes {
                    width / 8
                } else {
                    width
                },
            );
            pieces.reverse();
            graph.concat(pieces)
        }
        Pure::FunnelLeft | Pure::FunnelRight => {
            let amount = graph.binary_constant(Operator::Remainder, args[2], width.into());
            let all = graph.constant(width.into(), width);
            let rest = graph.binary(Operator::Subtract, all, amount);
            let (up, down) = if *function == Pure::FunnelLeft {
                (amount, rest)
            } else {
                (rest, amount)
            };
            let high = graph.binary(Operator::ShiftLeft, a, up);
            let low = graph.binary(Operator::ShiftRight, args[1], down);
            graph.binary(Operator::Or, high, low)
        }
        Pure::Other(_) => unreachable!("the caller handles the others"),
    }
}

/// The wrapped result, and whether it differs from the true one.
fn overflowing(graph: &mut Graph, op: BinaryOp, is_signed: bool, a: Term, b: Term) -> (Term, Term) {
    let (value, width) = (binary(graph, op, a, b), graph.width(a));
    let overflows = match (op, is_signed) {
        (BinaryOp::Add, false) => {
            let room = graph.complement(b);
            graph.less(room, a)
        }
        (BinaryOp::Sub, false) => graph.less(a, b),
        (BinaryOp::Add | BinaryOp::Sub, true) => {
            let [a, b, value] = [a, b, value].map(|term| graph.sign(term));
            let (same_way, kept) = (graph.equal(a, b), graph.equal(a, value));
            graph.and(same_way.negated_if(op == BinaryOp::Sub), !kept)
        }
        _ if width <= 64 => {
            let widen = if is_signed {
                Graph::sign_extend
            } else {
                Graph::resize
            };
            let [a, b] = [a, b].map(|term| widen(graph, term, width * 2));
            let exact = graph.binary(Operator::Multiply, a, b);
            let (lowest, count) = (
                u128::from(is_signed) << (width - 1),
                graph.constant(1 << width, width * 2),
            );
            let rank = graph.binary_constant(Operator::Add, exact, lowest);
            !graph.less(rank, count)
        }
        _ => {
            let signs = [a, b].map(|term| {
                if is_signed {
                    graph.sign(term)
                } else {
                    Term::FALSE
                }
            });
            let [a, b] = [a, b].map(|term| {
                if is_signed {
                    magnitude(graph, term)
                } else {
                    term
                }
            });
            let highest = ones(width) >> u32::from(is_signed);
            let limits =
                [highest, highest.wrapping_add(1)].map(|limit| graph.constant(limit, width));
            let positive = graph.equal(signs[0], signs[1]);
            let limit = graph.choose(positive, limits[0], limits[1]);
            let most = graph.binary(Operator::Divide, limit, b);
            graph.less(most, a)
        }
    };
    (value, overflows)
}

fn split(graph: &mut Graph, whole: Term, count: u32) -> Vec<Term> {
    let width = graph.width(whole) / count;
    (0..count)
        .map(|index| graph.extract(whole, index * width, width))
        .collect()
}

/// What the vectoriser leaves in std: shuffles and reductions of vectors with `count` lanes.
fn vector(graph: &mut Graph, name: &str, count: u32, args: &[Term]) -> Option<Term> {
    if let ("shufflevector", &[a, b, ref mask @ ..]) = (name, args) {
        let lanes = [split(graph, a, count), split(graph, b, count)].concat();
        let unused = graph.undefined(graph.width(lanes[0]));
        let pick = |&index: &Term| {
            Some(
                *lanes
                    .get(graph.as_constant(index)? as usize)
                    .unwrap_or(&unused),
            )
        };
        let picked = mask.iter().map(pick).collect::<Option<Vec<_>>>()?;
        return Some(graph.concat(picked));
    }
    let op = match name
        .strip_prefix("llvm.vector.reduce.")?
        .split('.')
        .next()?
    {
        "add" => Operator::Add,
        "and" => Operator::And,
        "or" => Operator::Or,
        "xor" => Operator::Xor,
        _ => return None,
    };
    split(graph, args[0], count)
        .into_iter()
        .reduce(|a, b| graph.binary(op, a, b))
}

/// Floating point, on operands that have few possible values.
fn float(graph: &mut Graph, name: &str, args: &[Term], to: u32) -> Option<Term> {
    let from = graph.width(*args.first()?);
    let read = move |bits: u128| match from {
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    };
    // Rounding these operations' doubles to singles gives what single arithmetic would.
    let write = move |value: f64| match to {
        32 => u128::from((value as f32).to_bits()),
        _ => value.to_bits().into(),
    };
    let mut words = name.strip_prefix("llvm.").unwrap_or(name).split('.');
    let (operation, detail) = (words.next()?, words.next().unwrap_or_default());
    let is_float = |width| matches!(width, 32 | 64);
    match (operation, args) {
        ("sitofp" | "uitofp", &[a]) if is_float(to) && from <= 64 => graph.map(a, to, |a| {
            let value = if operation == "sitofp" {
                signed(a, from)
            } else {
                a as i128
            };
            if to == 32 {
                write((value as f32).into())
            } else {
                write(value as f64)
            }
        }),
        _ if !is_float(from) => None,
        ("fneg", &[a]) => Some(graph.binary_constant(Operator::Xor, a, 1 << (from - 1))),
        ("fabs", &[a]) => Some(graph.binary_constant(Operator::And, a, ones(from - 1))),
        ("fpext" | "fptrunc", &[a]) if is_float(to) => graph.map(a, to, |a| write(read(a))),
        ("fptoui", &[a]) => graph.map(a, to, |a| (read(a) as u128).min(ones(to))),
        ("fptosi", &[a]) => graph.map(a, to, |a| {
            let highest = ones(to - 1) as i128;
            (read(a) as i128).clamp(!highest, highest) as u128
        }),
        ("fcmp", &[a, b]) => graph.map_pair(a, b, 1, |a, b| {
            let (a, b) = (read(a), read(b));
            u128::from(match detail.get(1..) {
                _ if a.is_nan() || b.is_nan() => detail.starts_with('u'),
                Some("eq") => a == b,
                Some("ne") => a != b,
                Some("lt") => a < b,
                Some("le") => a <= b,
                Some("gt") => a > b,
                Some("ge") => a >= b,
                _ => detail == "ord",
            })
        }),
        (_, &[a, b]) => {
            let apply: fn(f64, f64) -> f64 = match operation {
                "fadd" => |a, b| a + b,
                "fsub" => |a, b| a - b,
                "fmul" => |a, b| a * b,
                "fdiv" => |a, b| a / b,
                "frem" => |a, b| a % b,
                _ => return None,
            };
            graph.map_pair(a, b, to, |a, b| write(apply(read(a), read(b))))
        }
        _ => None,
    }
}
