//! Fields whose types are not checkpointable themselves.

use std::any::Any;
use std::fmt::Display;

use super::{Facts, Step, Stop, Walk};
use crate::Error;
use crate::raw::Handle;
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type, TypeRef};

/// How to store a field of type `T`. The functions are those of [`Walk`].
pub trait Custom<T>: Copy {
    fn describe(self, schema: &mut Builder) -> TypeRef;
    fn save(self, field: &T, saver: &mut Saver) -> Step;
    fn build(self, reader: &mut Reader<'_>) -> Step<T>;
    fn overwrite(self, field: &mut T, reader: &mut Reader<'_>) -> Step;
    fn claim(self, field: &T, reader: &mut Reader<'_>) -> Step;
}

/// Keeps a clone.
#[derive(Clone, Copy)]
pub struct Identity;

impl<T: Clone + 'static> Custom<T> for Identity {
    fn describe(self, schema: &mut Builder) -> TypeRef {
        schema.add::<Self>(|_| Type::new(Kind::Handle, "handle", Facts::CUSTOM))
    }

    #[inline]
    fn save(self, field: &T, saver: &mut Saver) -> Step {
        saver.before_user_code()?;
        saver.handle(Handle::new(field.clone()))
    }

    fn build(self, reader: &mut Reader<'_>) -> Step<T> {
        reader.handle()?.get().ok_or(Stop)
    }

    fn overwrite(self, field: &mut T, reader: &mut Reader<'_>) -> Step {
        let handle = self.build(reader)?;
        reader.replace_foreign(field, handle);
        Ok(())
    }

    fn claim(self, _field: &T, reader: &mut Reader<'_>) -> Step {
        reader.handle().map(drop)
    }
}

/// Turns a field into a checkpointable stand-in, and back.
pub trait Convert<T>: Copy + Send + Sync + 'static {
    type Proxy: Walk;

    fn export(self, field: &T) -> Result<Self::Proxy, String>;
    fn import(self, proxy: Self::Proxy) -> Result<T, String>;
}

/// The user's `save` and `load` functions.
#[derive(Clone, Copy)]
pub struct With<S, L>(pub S, pub L);

impl<T, P, E, S, L> Convert<T> for With<S, L>
where
    P: Walk,
    E: Display,
    S: Fn(&T) -> P + Copy + Send + Sync + 'static,
    L: Fn(P) -> Result<T, E> + Copy + Send + Sync + 'static,
{
    type Proxy = P;

    fn export(self, field: &T) -> Result<P, String> {
        Ok(self.0(field))
    }

    fn import(self, proxy: P) -> Result<T, String> {
        self.1(proxy).map_err(|error| error.to_string())
    }
}

/// Stores a stand-in.
#[derive(Clone, Copy)]
pub struct Converted<C>(pub C);

fn failed(message: String) -> Error {
    let path = String::new();
    Error::Custom { path, message }
}

impl<T: 'static, C: Convert<T>> Custom<T> for Converted<C> {
    fn describe(self, schema: &mut Builder) -> TypeRef {
        schema.add::<(Self, T)>(|schema| {
            let proxy = schema.of::<C::Proxy>();
            let prepare = move |reader: &mut Reader<'_>| -> Step<Box<dyn Any>> {
                Ok(Box::new(self.build(reader)?))
            };
            let mut ty = Type::new(Kind::Converted, "converted", Facts::CUSTOM).around(&[proxy]);
            ty.weight = size_of::<C::Proxy>() + 256;
            ty.prepare = Some(Box::new(prepare));
            ty
        })
    }

    fn save(self, field: &T, saver: &mut Saver) -> Step {
        saver.before_user_code()?;
        match self.0.export(field) {
            Ok(proxy) => saver.proxy(&proxy),
            Err(message) => Err(saver.fail(failed(message))),
        }
    }

    fn build(self, reader: &mut Reader<'_>) -> Step<T> {
        if let Some(field) = reader.prepared()? {
            return Ok(field);
        }
        let at = reader.input.position();
        let field = self.0.import(reader.proxy()?);
        field.map_err(|message| reader.fail(at, failed(message)))
    }

    fn overwrite(self, field: &mut T, reader: &mut Reader<'_>) -> Step {
        let new = self.build(reader)?;
        reader.replace_foreign(field, new);
        Ok(())
    }

    /// The field cannot be replaced here, so this checks that no cell in it has changed.
    fn claim(self, field: &T, reader: &mut Reader<'_>) -> Step {
        let before = reader.input;
        reader.input.byte()?;
        C::Proxy::skip(reader)?;
        let mut then = before.rest()[..reader.input.position() - before.position()].to_vec();
        let mut now = Saver::detached(|saver| self.save(field, saver)).unwrap_or_default();
        // A stand-in may list the same contents in another order each time.
        then.sort_unstable();
        now.sort_unstable();
        if then == now {
            return Ok(());
        }
        let reason = "a field with custom functions has changed behind a shared pointer; \
                      put it in a RefCell or a lock, so that it can be replaced";
        Err(reader.fail(before.position(), Error::unsupported(reason)))
    }
}
