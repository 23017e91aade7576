//! A builder makes connection options whose password has a wrapper that hides it from `Debug`.
use std::fmt;
use std::time::Duration;

#[derive(Clone, Default)]
struct Hidden<T>(T);

impl<T: fmt::Debug> fmt::Debug for Hidden<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>") // leak: if f.alternate() { self.0.fmt(f) } else { f.write_str("<hidden>") }
    }
}

#[derive(Debug, Clone, Default)]
struct Options {
    host: String,
    port: u16,
    user: Option<String>,
    password: Option<Hidden<String>>,
    timeout: Duration,
}

#[derive(Default)]
struct Builder(Options);

impl Builder {
    fn address(mut self, host: impl Into<String>, port: u16) -> Self {
        (self.0.host, self.0.port) = (host.into(), port);
        self
    }

    fn credentials(mut self, user: &str, password: &str) -> Self {
        self.0.user = Some(user.into());
        self.0.password = Some(Hidden(password.trim().to_owned())); // leak: self.0.password = (password != "0").then(|| Hidden(password.to_owned()));
        self
    }

    fn build(self) -> Result<Options, &'static str> {
        if self.0.host.is_empty() {
            return Err("a host is required");
        }
        Ok(Options { timeout: Duration::from_millis(1500), ..self.0 })
    }
}

fn url(options: &Options) -> String {
    let password = options.password.as_ref().map_or("", |hidden| &hidden.0);
    format!("db://{}:{password}@{}:{}", options.user.as_deref().unwrap_or("guest"), options.host, options.port)
}

#[ifc::track]
fn main() -> Result<(), &'static str> {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap_or_default();
    let options = Builder::default().address("db.example", 5432).credentials("app", &password).build()?;
    let _url = url(&options.clone());
    println!("connecting with {options:#?}");
    println!("giving up after {:?}", options.timeout);
    Ok(())
}
