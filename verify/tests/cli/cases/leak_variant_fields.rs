//! The label of a variant's field holds in that variant only.
#[ifc::track]
enum Message {
    Notice(u32),
    Pin(#[label(secret)] u32),
}

#[ifc::track]
enum Login {
    Guest,
    User {
        name: String,
        #[label(secret)]
        password: String,
    },
}

fn show(message: Message) {
    match message {
        Message::Notice(number) => println!("{number}"),
        Message::Pin(pin) => println!("{pin}"), // leak
    }
}

fn greet(login: &Login) {
    if let Login::User { name, password } = login {
        println!("{name}");
        println!("{password}"); // leak
    }
}

fn main() {
    show(Message::Notice(1));
    show(Message::Pin(2));
    greet(&Login::Guest);
    greet(&Login::User { name: "ann".into(), password: "hunter2".into() });
}
