//! Walks an item, and turns each annotation into calls of the markers in `ifc`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, Item, Stmt};

use crate::function::{self, Binding};
use crate::{attr, fields};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut tracker = Tracker::default();
    if !arguments.is_empty() {
        tracker.errors.push(Error::new_spanned(
            arguments,
            "`#[ifc::track]` takes no arguments",
        ));
    }
    let mut items = match syn::parse2(item.clone()) {
        Ok(
            item @ (Item::Fn(_) | Item::Impl(_) | Item::Trait(_) | Item::Struct(_) | Item::Enum(_)),
        ) => vec![item],
        Ok(Item::Mod(module)) if module.content.is_some() => vec![Item::Mod(module)],
        Ok(_) => {
            let message =
                "`#[ifc::track]` goes on a function, impl, trait, struct, enum or inline module";
            let error = Error::new(Span::call_site(), message).into_compile_error();
            return quote!(#error #item);
        }
        Err(error) => return error.into_compile_error(),
    };
    tracker.items(&mut items);
    let errors = tracker.errors.into_iter().map(Error::into_compile_error);
    quote!(#(#items)* #(#errors)*)
}

/// Expands `#[ifc::label(..)]` or `#[ifc::channel(..)]` that stands alone on a function.
pub(crate) fn expand_function(name: &str, names: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(function) = syn::parse2::<syn::ItemFn>(item.clone()) else {
        let message = format!("`#[{name}]` goes on a function with a body");
        let error = Error::new(Span::call_site(), message).into_compile_error();
        return quote!(#error #item);
    };
    let first = names.clone().into_iter().next();
    let name = Ident::new(
        name,
        first.map_or_else(Span::call_site, |token| token.span()),
    );
    expand(TokenStream::new(), quote!(#[#name(#names)] #function))
}

#[derive(Default)]
struct Tracker {
    errors: Vec<Error>,
}

impl Tracker {
    fn items(&mut self, items: &mut Vec<Item>) {
        for mut item in std::mem::take(items) {
            let declaration = fields::declare(&mut item, &mut self.errors);
            self.visit_item_mut(&mut item);
            items.push(item);
            items.extend(declaration);
        }
    }

    /// Processes a `let`, and gives the statements that follow it. `rest` is the rest of its scope.
    fn local(&mut self, local: &mut syn::Local, rest: &mut [Stmt]) -> Vec<Stmt> {
        let conditions = attr::conditions(&local.attrs);
        let Some(names) = attr::take(&mut local.attrs, "label", &mut self.errors) else {
            return Vec::new();
        };
        let bindings = Binding::all(&mut local.pat, &mut self.errors);
        if local.init.is_none() {
            for name in bindings.iter().map(|binding| &binding.name) {
                let mut assignments = Assignments {
                    name,
                    names: &names,
                };
                assignments.statements(rest);
            }
            return Vec::new();
        }
        let marks = bindings.iter().map(|binding| binding.mark("raise", &names));
        marks
            .map(|mark| Stmt::Expr(Expr::Verbatim(quote!(#conditions { #mark })), None))
            .collect()
    }

    /// A macro's input is not parsed, so an annotation in it would be left for the macro to drop.
    fn refuse_inside(&mut self, tokens: TokenStream) {
        let mut after_pound = false;
        for token in tokens {
            if let TokenTree::Group(group) = &token {
                let attribute =
                    syn::parse::Parser::parse2(Attribute::parse_outer, quote!(# #group));
                match attribute.as_deref() {
                    Ok([attribute]) if after_pound && attr::is(attribute, "label") => {
                        let message = "`#[label]` is not processed inside a macro call; label the value before it";
                        self.errors.push(Error::new(group.span(), message));
                    }
                    _ => self.refuse_inside(group.stream()),
                }
            }
            after_pound = matches!(token, TokenTree::Punct(p) if p.as_char() == '#');
        }
    }
}

impl VisitMut for Tracker {
    fn visit_item_mod_mut(&mut self, module: &mut syn::ItemMod) {
        self.visit_attributes_mut(&mut module.attrs);
        if let Some((_, items)) = &mut module.content {
            self.items(items);
        }
    }

    fn visit_item_fn_mut(&mut self, f: &mut syn::ItemFn) {
        function::annotate(&mut f.attrs, &mut f.sig, &mut f.block, self);
    }

    fn visit_impl_item_fn_mut(&mut self, f: &mut syn::ImplItemFn) {
        function::annotate(&mut f.attrs, &mut f.sig, &mut f.block, self);
    }

    fn visit_trait_item_fn_mut(&mut self, f: &mut syn::TraitItemFn) {
        match &mut f.default {
            Some(block) => function::annotate(&mut f.attrs, &mut f.sig, block, self),
            None => visit_mut::visit_trait_item_fn_mut(self, f),
        }
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        let mut marks = TokenStream::new();
        for pattern in &mut closure.inputs {
            let attributes = match pattern {
                syn::Pat::Type(typed) => &mut typed.attrs,
                syn::Pat::Ident(name) => &mut name.attrs,
                _ => continue,
            };
            if let Some(names) = attr::take(attributes, "label", &mut self.errors) {
                let bindings = Binding::all(pattern, &mut self.errors);
                marks.extend(bindings.iter().map(|binding| binding.mark("raise", &names)));
            }
        }
        visit_mut::visit_expr_closure_mut(self, closure);
        if !marks.is_empty() {
            let body = match &*closure.body {
                Expr::Block(body) if body.label.is_none() => body
                    .block
                    .stmts
                    .iter()
                    .map(ToTokens::to_token_stream)
                    .collect(),
                body => body.to_token_stream(),
            };
            *closure.body = Expr::Verbatim(quote!({ #marks #body }));
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let mut statements = std::mem::take(&mut block.stmts).into_iter();
        while let Some(mut statement) = statements.next() {
            let following = match &mut statement {
                Stmt::Local(local) => self.local(local, statements.as_mut_slice()),
                Stmt::Item(item) => {
                    Vec::from_iter(fields::declare(item, &mut self.errors).map(Stmt::Item))
                }
                _ => Vec::new(),
            };
            self.visit_stmt_mut(&mut statement);
            block.stmts.push(statement);
            block.stmts.extend(following);
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.refuse_inside(call.tokens.clone());
    }

    /// Sees only the attributes that nothing above took.
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| {
            let message = if attr::is(attribute, "label") {
                "`#[label]` goes on a `let`, a parameter, a field, or a function with a body"
            } else if attr::is(attribute, "channel") {
                "`#[channel]` goes on a function with a body; for one file or socket use `ifc::bounded!`"
            } else {
                return true;
            };
            self.errors.push(Error::new_spanned(attribute, message));
            false
        });
    }
}

impl function::Context for Tracker {
    fn errors(&mut self) -> &mut Vec<Error> {
        &mut self.errors
    }
}

/// Labels each value assigned to a variable that was declared without one.
struct Assignments<'a> {
    name: &'a Ident,
    names: &'a attr::Names,
}

impl Assignments<'_> {
    fn statements(&mut self, statements: &mut [Stmt]) {
        for statement in statements {
            self.visit_stmt_mut(statement);
            if let Stmt::Local(local) = statement
                && Binding::all(&mut local.pat.clone(), &mut Vec::new())
                    .iter()
                    .any(|binding| binding.name == *self.name)
            {
                return;
            }
        }
    }

    fn assigns(&self, target: &Expr) -> bool {
        match target {
            Expr::Path(path) => path.path.is_ident(self.name),
            Expr::Paren(inner) => self.assigns(&inner.expr),
            Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.assigns(part)),
            Expr::Array(array) => array.elems.iter().any(|part| self.assigns(part)),
            Expr::Call(call) => call.args.iter().any(|part| self.assigns(part)),
            Expr::Struct(record) => record.fields.iter().any(|field| self.assigns(&field.expr)),
            _ => false,
        }
    }
}

impl VisitMut for Assignments<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.statements(&mut block.stmts);
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        if matches!(expression, Expr::Assign(assign) if self.assigns(&assign.left)) {
            let Self { name, names } = self;
            let mark = Binding {
                name: (*name).clone(),
            }
            .mark("raise", names);
            *expression = Expr::Verbatim(quote!({ #expression; #mark }));
        }
    }
}
