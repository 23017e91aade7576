//! Fixed labels, channels and the manifest's lattice, in proofs.

use std::io::Write;

use ifc::{any, assert_flows_to_label, with_label, with_level};

fn main() {}

#[ifc::track]
fn secret() -> u32 {
    #[label(secret)]
    let secret = any();
    secret
}

#[ifc::track]
#[derive(Debug)]
struct Account {
    name: String,
    #[label(secret)]
    pin: u16,
}

fn account() -> Account {
    Account { name: "ada".into(), pin: any() }
}

#[ifc::channel(secret)]
fn vault(value: u32) {
    println!("{value}");
}

#[ifc::channel(trusted)]
fn query(_id: u32) {}

#[ifc::label(untrusted)]
fn input() -> u32 {
    any()
}

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}

macro_rules! proofs {
    ($($name:ident: $body:expr,)*) => {$(
        #[ifc::proof]
        fn $name() {
            $body
        }
    )*};
}

proofs! {
    leak_printed: println!("{}", secret()),
    leak_level_printed: eprintln!("{:?}", Some(with_level(1.5f32, 1))),
    leak_text_printed: println!("{:>9}", with_level(String::from("key"), 1)),
    leak_printed_in_branch: if secret() == 7 { println!("seven") },
    leak_width: println!("{:1$}", 0, secret() as u8 as usize),
    leak_written: std::io::stdout().write_all(&secret().to_le_bytes()).unwrap(),
    leak_file: drop(std::fs::write("/dev/null", secret().to_le_bytes())),
    leak_field: println!("{:?}", account()),
    leak_exit_code: std::process::exit(secret() as i32),
    leak_panic_message: if any() { panic!("{}", secret()) },
    leak_index_in_message: drop([1, 2][secret() as usize]),
    leak_while_unwinding: { let _noisy = Noisy(secret()); assert!(any::<bool>()) },
    leak_untrusted: query(input()),
    leak_compartment: assert_flows_to_label(&with_label(1, "internal, payroll"), "secret"),
    leak_chosen_label: assert_flows_to_label(&with_label(1, if any() { "internal" } else { "secret" }), "internal"),
    leak_partly_declassified: println!("{}", ifc::declassify!(secret(), internal)),
    secure_printed_beside: { secret(); println!("{} {:#?}", any::<u64>(), vec![any::<i8>()]) },
    secure_value_dependent: { let level = any(); let v = with_level(9, level); if level == 0 { println!("{v}") } },
    secure_other_field: println!("{}", account().name),
    secure_bounded_channel: vault(secret()),
    secure_endorsed: query(ifc::endorse!(input())),
    secure_untrusted_printed: println!("{}", input()),
    secure_panic_on_secret: { assert!(secret() != 1, "refused"); println!("done") },
    secure_redacted: { ifc::redact_panics(); let s = secret() as u8; assert!(s != 1, "{s}") },
    secure_chosen_label: { let class = if any() { "internal" } else { "secret, payroll" }; assert_flows_to_label(&with_label(1, class), class) },
    secure_partly_declassified: assert_flows_to_label(&ifc::declassify!(secret(), internal), "internal"),
}
