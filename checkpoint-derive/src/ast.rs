//! The input, with its attributes read and checked.

use std::collections::BTreeSet;

use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Ident, LitStr, Member, Result, Type};

use crate::attr::{FieldAttrs, Mode, TypeAttrs, VariantAttrs};

pub(crate) struct Input<'a> {
    pub attrs: TypeAttrs,
    pub is_enum: bool,
    /// A struct has one. A type that is kept by identity has none.
    pub variants: Vec<Variant<'a>>,
}

pub(crate) struct Variant<'a> {
    pub ident: Option<&'a Ident>,
    pub attrs: VariantAttrs,
    pub fields: Vec<Field<'a>>,
}

pub(crate) struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub attrs: FieldAttrs,
}

impl<'a> Input<'a> {
    pub fn read(input: &'a DeriveInput) -> Result<Self> {
        let attrs = TypeAttrs::read(&input.attrs)?;
        let variants = match &input.data {
            _ if attrs.identity => Vec::new(),
            Data::Struct(data) => vec![Variant::read(None, &[], &data.fields)?],
            Data::Enum(data) => (data.variants.iter())
                .map(|variant| Variant::read(Some(&variant.ident), &variant.attrs, &variant.fields))
                .collect::<Result<_>>()?,
            Data::Union(data) => {
                let message = "a union cannot be checkpointed, because its active field is unknown";
                return Err(Error::new(data.union_token.span, message));
            }
        };
        distinct(
            variants
                .iter()
                .map(|v| (v.name(), &v.attrs.former_names[..])),
        )?;
        Ok(Self {
            is_enum: matches!(input.data, Data::Enum(_)) && !attrs.identity,
            attrs,
            variants,
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}

impl<'a> Variant<'a> {
    fn read(
        ident: Option<&'a Ident>,
        attrs: &[syn::Attribute],
        fields: &'a syn::Fields,
    ) -> Result<Self> {
        let field = |(member, field): (Member, &'a syn::Field)| {
            let (ty, attrs) = (&field.ty, FieldAttrs::read(&field.attrs)?);
            Ok(Field { member, ty, attrs })
        };
        let this = Self {
            ident,
            attrs: VariantAttrs::read(attrs)?,
            fields: fields
                .members()
                .zip(fields)
                .map(field)
                .collect::<Result<_>>()?,
        };
        distinct(this.stored().map(|f| (f.name(), &f.attrs.former_names[..])))?;
        Ok(this)
    }

    pub fn name(&self) -> String {
        self.ident
            .map_or_else(String::new, |ident| ident.unraw().to_string())
    }

    pub fn stored(&self) -> impl Iterator<Item = &Field<'a>> {
        self.fields
            .iter()
            .filter(|field| !matches!(field.attrs.mode, Mode::Skip))
    }
}

impl Field<'_> {
    pub fn name(&self) -> String {
        match &self.member {
            Member::Named(ident) => ident.unraw().to_string(),
            Member::Unnamed(index) => index.index.to_string(),
        }
    }
}

/// Fails if a file's name could mean two fields, or two variants.
fn distinct<'a>(names: impl Iterator<Item = (String, &'a [LitStr])>) -> Result<()> {
    let (mut taken, former): (BTreeSet<_>, Vec<_>) = names.unzip();
    match former
        .into_iter()
        .flatten()
        .find(|name| !taken.insert(name.value()))
    {
        Some(name) => Err(Error::new(
            name.span(),
            "this name is in use, so files would be ambiguous",
        )),
        None => Ok(()),
    }
}
