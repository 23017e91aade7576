//! Drives the real service over loopback, with injected panics and `kill -9`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::{fs, thread};

const TENANTS: [&str; 3] = ["north", "south", "east"];
const KEYS: u32 = 24;

type Contents = BTreeMap<String, String>;

/// Killed, with no chance to clean up, when it is dropped.
struct Service {
    process: Child,
    address: String,
}

impl Service {
    fn command(folder: &Path) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kv-service"));
        command.arg(folder).args(["0", "7"]);
        command
    }

    fn start(folder: &Path) -> Self {
        let mut process = Self::command(folder)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let address = lines.next().unwrap().unwrap().replace("listening on ", "");
        Self { process, address }
    }

    fn connect(&self) -> Client {
        Client(BufReader::new(TcpStream::connect(&self.address).unwrap()))
    }

    fn log_in(&self, tenant: &str) -> Client {
        let mut client = self.connect();
        assert_eq!(
            client
                .ask(&format!("AUTH {tenant} {tenant}-token"))
                .unwrap(),
            "OK"
        );
        client
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

struct Client(BufReader<TcpStream>);

impl Client {
    /// The reply, or `None` once the service is gone.
    fn ask(&mut self, request: &str) -> Option<String> {
        self.0
            .get_mut()
            .write_all(format!("{request}\r\n").as_bytes())
            .ok()?;
        (&mut self.0).lines().next()?.ok()
    }

    fn contents(&mut self) -> Contents {
        let entry = |key: u32| {
            let reply = self.ask(&format!("GET {key}")).unwrap();
            Some((key.to_string(), reply.strip_prefix("VALUE ")?.to_owned()))
        };
        (0..KEYS).filter_map(entry).collect()
    }
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for tenant in TENANTS {
        let file = folder.path().join(format!("{tenant}.token"));
        fs::write(file, format!("{tenant}-token\r\n")).unwrap();
    }
    folder
}

/// Makes random requests until the service dies, and signals after 300. Gives what a restart may
/// find: the last state reported as saved, or one whose save was under way.
fn load(
    mut client: Client,
    mut model: Contents,
    seed: u64,
    busy: mpsc::Sender<u32>,
) -> Vec<Contents> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut durable = vec![model.clone()];
    let mut faults = 0;
    for step in 0..1_000_000 {
        let [key, other] = [(); 2].map(|()| random.u32(..KEYS).to_string());
        let mut next = model.clone();
        let found = |present: bool| if present { "OK" } else { "MISSING" };
        let (request, expected) = match random.u32(..20) {
            0 => {
                durable.push(model.clone());
                ("SAVE".to_owned(), "SAVED")
            }
            1..3 => (format!("DELETE {key}"), found(next.remove(&key).is_some())),
            3..10 => {
                let moved = next
                    .remove(&key)
                    .map(|value| next.insert(other.clone(), value));
                (format!("RENAME {key} {other}"), found(moved.is_some()))
            }
            _ => {
                next.insert(key.clone(), format!("{seed} é {step}"));
                (format!("PUT {key} {}", next[&key]), "OK")
            }
        };
        let Some(reply) = client.ask(&request) else {
            break;
        };
        if reply.contains("injected fault") {
            faults += 1;
        } else {
            assert_eq!(reply, expected, "{request}");
            model = next;
        }
        if reply == "SAVED" {
            durable = vec![model.clone()];
        }
        if step == 300 {
            busy.send(faults).unwrap();
        }
    }
    durable
}

#[test]
fn nothing_reported_as_saved_is_lost_to_panics_or_kills() {
    let folder = folder();
    let mut durable = TENANTS.map(|_| vec![Contents::new()]);
    for round in 0..10 {
        let service = Service::start(folder.path());
        let clients = [0, 1, 2].map(|index| {
            let mut client = service.log_in(TENANTS[index]);
            let contents = client.contents();
            assert!(
                durable[index].contains(&contents),
                "round {round}: {contents:?}"
            );
            let (busy, signal) = mpsc::channel();
            let seed = round * 3 + index as u64;
            (
                thread::spawn(move || load(client, contents, seed, busy)),
                signal,
            )
        });
        let faults: u32 = clients
            .iter()
            .map(|(_, signal)| signal.recv().unwrap())
            .sum();
        assert!(faults > 0);
        drop(service);
        durable = clients.map(|(client, _)| client.join().unwrap());
    }
}

#[test]
fn a_client_reaches_only_the_tenant_whose_token_it_knows() {
    let folder = folder();
    let service = Service::start(folder.path());
    assert_eq!(service.log_in("north").ask("put a 1").unwrap(), "OK");
    assert_eq!(service.log_in("south").ask("GET a").unwrap(), "MISSING");
    let mut stranger = service.connect();
    for request in [
        "GET a",
        "AUTH north south-token",
        "AUTH north north",
        "AUTH west x",
        "GET a",
    ] {
        assert!(
            stranger.ask(request).unwrap().starts_with("ERROR"),
            "{request}"
        );
    }
}

#[test]
fn a_damaged_checkpoint_stops_the_service_and_is_kept() {
    let folder = folder();
    let file = folder.path().join("north.checkpoint");
    fs::write(&file, "not a checkpoint").unwrap();
    let output = Service::command(folder.path()).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("north.checkpoint"));
    assert_eq!(fs::read(file).unwrap(), b"not a checkpoint");
}
