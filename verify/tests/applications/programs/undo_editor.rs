//! An editor with undo keeps a secret buffer, and reports its history of commands.
trait Command {
    fn apply(&mut self, text: &mut String);
    fn undo(&mut self, text: &mut String);
    fn name(&self) -> String;
}

struct Append(String);

impl Command for Append {
    fn apply(&mut self, text: &mut String) {
        text.push_str(&self.0);
    }

    fn undo(&mut self, text: &mut String) {
        for _ in self.0.chars() {
            text.pop();
        }
    }

    fn name(&self) -> String {
        "append".to_string() // leak: format!("append {} characters", self.0.chars().count())
    }
}

#[derive(Default)]
struct Shout {
    before: Option<String>,
}

impl Command for Shout {
    fn apply(&mut self, text: &mut String) {
        let loud = text.to_uppercase();
        self.before = Some(std::mem::replace(text, loud)); // leak: if text.len() > 8 { self.before = Some(std::mem::replace(text, loud)); }
    }

    fn undo(&mut self, text: &mut String) {
        if let Some(before) = self.before.take() {
            *text = before;
        }
    }

    fn name(&self) -> String {
        format!("shout (undoable: {})", self.before.is_some())
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let note = std::env::args().nth(1).unwrap();
    let script: Vec<Box<dyn Command>> =
        vec![Box::new(Append("pin: ".into())), Box::new(Append(note)), Box::<Shout>::default(), Box::new(Append("!".into()))];
    let (mut text, mut history) = (String::new(), Vec::new());
    for mut command in script {
        command.apply(&mut text);
        history.push(command);
    }
    if let Some(mut last) = history.pop() {
        last.undo(&mut text);
    }
    println!("{:?}", history.iter().map(|command| command.name()).collect::<Vec<_>>());
}
