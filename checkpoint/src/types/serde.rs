use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::walk::Convert;

/// Stores a field as CBOR, which describes itself and so suits every use of serde's attributes.
#[derive(Clone, Copy)]
pub struct Serde;

impl<T: Serialize + DeserializeOwned> Convert<T> for Serde {
    type Proxy = Vec<u8>;

    fn export(self, field: &T) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        ciborium::into_writer(field, &mut bytes).map_err(|error| error.to_string())?;
        Ok(bytes)
    }

    fn import(self, bytes: Vec<u8>) -> Result<T, String> {
        ciborium::from_reader(&bytes[..]).map_err(|error| error.to_string())
    }
}

/// What the derive requires of a generic field with `#[checkpoint(serde)]`.
pub trait SerdeField: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> SerdeField for T {}
