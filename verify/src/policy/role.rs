//! Functions of other crates that are sources or channels, named by their paths.

use super::{Label, Policy};

/// What the policy says that a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its result has this label.
    Source(Label),
    /// It is a channel with this bound.
    Channel(Label),
    /// It is foreign, and only computes with its arguments and what they point to.
    Pure,
}

/// The only ways to what `secrecy`'s types hold.
pub const EXPOSERS: [&str; 2] = [
    "secrecy::ExposeSecret::expose_secret",
    "secrecy::ExposeSecretMut::expose_secret_mut",
];

impl Policy {
    /// The roles of the function with this [path](crate::ir::Function::path).
    pub fn roles_of(&self, path: &str) -> Vec<Role> {
        let declared = self
            .roles
            .iter()
            .filter(|(name, _)| refers_to(name, path))
            .map(|role| role.1);
        let is_exposer = EXPOSERS.iter().any(|name| refers_to(name, path));
        declared
            .chain(is_exposer.then(|| Role::Source(self.lattice.secret())))
            .collect()
    }
}

/// Whether a path as users write it names this function. They write where an item is exported,
/// which may leave out private modules, and they name a method by its type or by its trait.
pub fn refers_to(name: &str, path: &str) -> bool {
    let (name_owner, function) = name.rsplit_once("::").unwrap_or(("", name));
    let Some(owners) = path.strip_suffix(function) else {
        return false;
    };
    let Some(owners) = owners.strip_suffix("::") else {
        return name == path;
    };
    owners.trim_matches(['<', '>']).split(" as ").any(|owner| {
        let (mut wanted, mut actual) = (
            name_owner.split("::"),
            owner
                .trim_start_matches(['&', '*'])
                .trim_start_matches("mut ")
                .split("::"),
        );
        let same_crate = match (wanted.next(), actual.next()) {
            (Some("std"), Some("core" | "alloc" | "ifc_std")) => true,
            (wanted, actual) => wanted.map(|name| name.replace('-', "_")).as_deref() == actual,
        };
        let last_type = |owner: &str| {
            owner
                .rsplit("::")
                .next()
                .filter(|last| last.starts_with(char::is_uppercase))
                .map(str::to_owned)
        };
        // A public module may re-export from a private one of another name.
        same_crate
            && last_type(name_owner) == last_type(owner)
            && (last_type(owner).is_some() || wanted.all(|part| actual.any(|found| found == part)))
    })
}

#[cfg(test)]
mod tests {
    use super::refers_to;

    #[test]
    fn a_name_is_the_path_that_users_write() {
        assert!(refers_to("vault::read", "vault::unix::read"));
        assert!(refers_to(
            "my-vault::Client::get",
            "<my_vault::client::Client>::get"
        ));
        assert!(refers_to(
            "a::Client::send",
            "<&a::Client as b::Send>::send"
        ));
        assert!(refers_to("b::Send::send", "<a::Client as b::Send>::send"));
        assert!(refers_to(
            "std::string::String::new",
            "<alloc::string::String>::new"
        ));
        assert!(refers_to("getpass", "getpass"));

        assert!(!refers_to("vault::read", "vault::thread"));
        assert!(!refers_to("vault::read", "<vault::File>::read"));
        assert!(!refers_to("vault::a::read", "vault::b::read"));
        assert!(!refers_to("read", "vault::read"));
    }
}
