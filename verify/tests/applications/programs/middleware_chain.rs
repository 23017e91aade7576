//! Layers of middleware wrap a service; one adds a secret credential and another logs.
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Default)]
struct Call {
    path: String,
    headers: HashMap<String, String>,
    credential: Option<String>,
}

trait Service {
    fn call(&self, call: Call) -> Result<u16, String>;
}

struct Upstream {
    received: RefCell<Vec<String>>,
}

impl Service for Rc<Upstream> {
    fn call(&self, call: Call) -> Result<u16, String> {
        let credential = call.credential.ok_or("no credential")?;
        self.received.borrow_mut().push(credential);
        if call.path.starts_with("/admin") { Err(format!("{} is forbidden", call.path)) } else { Ok(200) }
    }
}

struct Authenticate {
    token: String,
    next: Box<dyn Service>,
}

impl Service for Authenticate {
    fn call(&self, mut call: Call) -> Result<u16, String> {
        call.headers.insert("scheme".into(), "bearer".into()); // leak: call.headers.insert("scheme".into(), format!("bearer {}", self.token));
        call.credential = Some(self.token.clone()); // leak: call.credential = Some(self.token.clone()).filter(|token| token.len() > 2);
        self.next.call(call)
    }
}

struct Trace {
    name: &'static str,
    next: Box<dyn Service>,
}

impl Service for Trace {
    fn call(&self, call: Call) -> Result<u16, String> {
        println!("{} > {} {:?}", self.name, call.path, call.headers.get("scheme"));
        let result = self.next.call(call);
        println!("{} < {result:?}", self.name);
        result
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let token = std::env::args().nth(1).unwrap();
    let upstream = Rc::new(Upstream { received: RefCell::new(vec![]) });
    let mut stack: Box<dyn Service> = Box::new(upstream.clone());
    stack = Box::new(Trace { name: "inner", next: stack });
    stack = Box::new(Authenticate { token, next: stack });
    stack = Box::new(Trace { name: "outer", next: stack });
    let succeeded = ["/items", "/admin/users", "/items/3"]
        .iter()
        .filter(|path| stack.call(Call { path: path.to_string(), ..Call::default() }).is_ok())
        .count();
    println!("{succeeded} succeeded, upstream saw {}", upstream.received.borrow().len());
}
