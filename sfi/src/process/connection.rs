//! One object, its last checkpoint, and the succession of children that serve it.

use std::time::Duration;

use super::child::{Child, Crash, Recipe, UPKEEP, until};
use super::codec::{Coded, guarded};
use super::interface::method_id;
use super::message::{Incoming, Outgoing};
use super::program::Program;
use super::protocol::{self, Setup};
use crate::deadline;

/// Why a request has no result.
pub(super) enum Trouble {
    /// The child never saw it.
    Unsent(String),
    /// The child failed, and has been killed.
    Crash(Crash),
}

pub(super) struct Connection {
    recipe: Recipe,
    methods: Vec<u64>,
    child: Option<Child>,
    /// What is left to read of this is the last checkpoint. Only a child ever decodes it.
    saved: Incoming,
    checkpoint_every: u64,
    unsaved_calls: u64,
    request: Outgoing,
    reply: Incoming,
}

impl Connection {
    /// Starts a child, and gives it the `state` in the form that `tag` names.
    pub(super) fn open(
        recipe: Recipe,
        (tag, state): (u8, &[u8]),
        checkpoint_every: u64,
    ) -> Result<Self, String> {
        let mut child = recipe.start(Some((tag, state)))?;
        let mut saved = Incoming::new();
        let first_checkpoint = child.request(protocol::SAVE, &[], &mut saved, until(UPKEEP));
        first_checkpoint.map_err(|crash| format!("on saving its state, the child {crash}"))?;
        Ok(Self {
            methods: (recipe.setup.methods.iter().map(|(name, _)| method_id(name))).collect(),
            recipe,
            child: Some(child),
            saved,
            checkpoint_every,
            unsaved_calls: 0,
            request: Outgoing::new(),
            reply: Incoming::new(),
        })
    }

    pub(super) fn process_id(&self) -> Option<u32> {
        self.child.as_ref().map(Child::id)
    }

    /// Starts a child from the last checkpoint, unless one is running.
    pub(super) fn revive(&mut self) -> Result<(), String> {
        if self.child.is_none() {
            let first = Some((protocol::LOAD, self.saved.rest()));
            self.child = Some(deadline::shielded(|| self.recipe.start(first))?);
            self.unsaved_calls = 0;
        }
        Ok(())
    }

    pub(super) fn call<A, R>(
        &mut self,
        method: u64,
        read_only: bool,
        arguments: A,
        put: impl FnOnce(&A, &mut Outgoing) -> Coded,
        take: impl FnOnce(A, &Incoming) -> Coded<R>,
    ) -> Result<R, Trouble> {
        if !self.methods.contains(&method) {
            return Err(Trouble::Unsent(
                "the child does not serve this interface".into(),
            ));
        }
        let request = self.request.start();
        let encoded = guarded(|| {
            request.put(&method)?;
            put(&arguments, request)
        });
        encoded.map_err(|why| Trouble::Unsent(format!("an argument cannot be sent: {why}")))?;
        let saves = !read_only && self.unsaved_calls + 1 >= self.checkpoint_every;
        let tag = if saves {
            protocol::CALL_AND_SAVE
        } else {
            protocol::CALL
        };

        let result = self.exchange(tag, self.recipe.deadline, |reply| take(arguments, reply))?;
        match saves {
            true => self.keep_reply(),
            false => self.unsaved_calls += u64::from(!read_only),
        }
        Ok(result)
    }

    pub(super) fn checkpoint(&mut self) -> Result<(), Trouble> {
        self.request.start();
        self.exchange(protocol::SAVE, UPKEEP, |_| Ok(()))?;
        self.keep_reply();
        Ok(())
    }

    /// Moves the state to a child that runs `program`. The old child ends only once that has worked.
    pub(super) fn upgrade(&mut self, program: Program) -> Result<(), Trouble> {
        // If the old child fails while it hands its state over, no call is lost with it.
        self.checkpoint()?;
        self.exchange(protocol::EXPORT, UPKEEP, |_| Ok(()))?;
        let recipe = Recipe {
            program,
            setup: Setup {
                entry: None,
                ..self.recipe.setup.clone()
            },
            ..self.recipe
        };
        let state = (protocol::IMPORT, self.reply.rest());
        *self = Self::open(recipe, state, self.checkpoint_every).map_err(Trouble::Unsent)?;
        Ok(())
    }

    fn keep_reply(&mut self) {
        self.saved.swap(&mut self.reply);
        self.unsaved_calls = 0;
    }

    fn exchange<R>(
        &mut self,
        tag: u8,
        limit: Option<Duration>,
        take: impl FnOnce(&Incoming) -> Coded<R>,
    ) -> Result<R, Trouble> {
        self.revive().map_err(Trouble::Unsent)?;
        let child = self.child.as_mut().expect("it was just revived");
        let answered = child.request(tag, &self.request.bytes, &mut self.reply, until(limit));
        let result = answered.and_then(|()| guarded(|| take(&self.reply)).map_err(Crash::invalid));
        result.map_err(|crash| {
            self.child = None;
            Trouble::Crash(crash)
        })
    }
}
