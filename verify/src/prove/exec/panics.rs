//! Panics: their messages, and unwinding.
//!
//! A panic that something catches is ordinary control flow, through std's own code. One that
//! nothing catches ends its runs. Whether that happens is outside the guarantee, so its message
//! and destructors are checked as if the panic had been assumed.

use std::mem::replace;

use super::state::{Exits, State};
use super::{Ended, Executor};
use crate::ir::{FuncId, Position};
use crate::policy::ChannelId;
use crate::prove::term::Term;
use crate::prove::trace::Obstacle;

#[derive(Default)]
pub struct Panics {
    /// Whether any path has installed a hook.
    pub hooked: bool,
    /// Whether a panic that nothing catches is under way.
    pub fatal: bool,
    /// Whether standard error is being given a panic's message.
    pub reporting: bool,
    /// The `fmt::Arguments` of the panic that is starting.
    message: Option<Vec<Term>>,
    pub places: Vec<Position>,
}

impl Executor<'_> {
    fn is_caught(&self) -> bool {
        let mut functions = self
            .frames
            .iter()
            .map(|frame| self.module.function(frame.function));
        functions.any(|function| function.symbol == "__rust_try")
    }

    /// `panic_fmt`, whose arguments start with the message.
    pub fn panic(&mut self, state: State, id: FuncId, args: &[Term], unwinds: bool) -> Exits {
        let outer = self.panics.message.replace(args.to_vec());
        let exits = if unwinds && self.is_caught() {
            self.enter(state, id, args)
        } else {
            self.assuming_fatal(state, |executor, state| {
                if executor.panics.hooked {
                    executor.enter(state, id, args);
                } else if let Some(state) =
                    executor.default_hook(state).returned.filter(|_| unwinds)
                {
                    executor.unwind_all(state, Term::FALSE);
                }
            })
        };
        self.panics.message = outer;
        exits
    }

    /// Prints the message, to standard error.
    pub fn default_hook(&mut self, state: State) -> Exits {
        let print = self.module.find("std::io::stdio::attempt_print_to_stderr");
        let (Some(print), Some(message)) = (print, self.panics.message.clone()) else {
            self.abandon(
                state.path,
                Obstacle::Operation("printing a panic's payload".into()),
            );
            return Exits::default();
        };
        let outer = replace(&mut self.panics.reporting, true);
        self.output(state.path, ChannelId::PANIC, Vec::new());
        let exits = self.call(state, print, &message);
        self.panics.reporting = outer;
        exits
    }

    /// Starts unwinding.
    pub fn raise(&mut self, state: State, exception: Term) -> Exits {
        if self.is_caught() {
            return Exits {
                returned: None,
                unwound: Some(state.yielding(exception)),
            };
        }
        self.assuming_fatal(state, |executor, state| {
            executor.unwind_all(state, exception)
        })
    }

    /// Follows the runs of `state` to their end, with all other runs out of account.
    fn assuming_fatal(&mut self, state: State, finish: impl FnOnce(&mut Self, State)) -> Exits {
        let (alive, panicking) = (self.alive, state.path);
        self.note_panic(panicking);
        self.alive = self.graph.and(alive, panicking);
        let outer = replace(&mut self.panics.fatal, true);
        finish(self, State::new(Term::TRUE, state.memory));
        (self.alive, self.panics.fatal) = (alive, outer);
        self.end(panicking);
        Exits::default()
    }

    /// Runs the cleanups of all the calls in progress.
    fn unwind_all(&mut self, mut state: State, exception: Term) {
        let frames = self.frames.clone();
        while !self.frames.is_empty() {
            let exits = self.clean_up(State::new(state.path, state.memory), exception);
            if let Some(caught) = exits.returned {
                self.abandon(
                    caught.path,
                    Obstacle::Operation("a panic caught inside std".into()),
                );
            }
            let Some(unwound) = exits.unwound else { break };
            state = unwound;
            self.frames.pop();
        }
        self.frames = frames;
    }

    /// Ends runs that abort.
    pub fn end_in_panic(&mut self, path: Term) -> Ended {
        self.note_panic(path);
        self.end(path)
    }

    fn note_panic(&mut self, path: Term) {
        if let Some(position) = self.position()
            && !self.panics.fatal
            && !self.panics.places.contains(&position)
            && self.real(path, Term::TRUE)
        {
            self.panics.places.push(position);
        }
    }
}
