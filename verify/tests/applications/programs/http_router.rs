//! A router of boxed closures serves requests that carry a secret header, and writes an access log.
use std::collections::HashMap;
use std::fmt::Write;

struct Request {
    method: String,
    path: String,
    headers: Vec<(String, String)>,
    authorization: Option<String>,
}

struct Response {
    status: u16,
    body: String,
}

type Handler = Box<dyn Fn(&Request) -> Response>;

fn parse(raw: &str) -> Option<Request> {
    let mut lines = raw.split("\r\n");
    let mut start = lines.next()?.split_whitespace();
    let (method, path) = (start.next()?.to_uppercase(), start.next()?.to_string());
    let headers = lines
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_ascii_lowercase(), value.to_string()))
        .collect();
    Some(Request { method, path, headers, authorization: None })
}

fn whoami(request: &Request) -> Response {
    match &request.authorization {
        Some(token) => Response { status: 200, body: format!("token {token}") }, // leak: Some(token) => Response { status: if token.ends_with('2') { 200 } else { 403 }, body: String::new() },
        None => Response { status: 401, body: String::new() },
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let token = std::env::args().nth(1).unwrap();
    let mut routes: HashMap<&str, Handler> = HashMap::new();
    routes.insert("/health", Box::new(|_| Response { status: 200, body: "ok".into() }));
    routes.insert("/whoami", Box::new(whoami));
    let mut log = String::new();
    let mut bodies = Vec::new();
    for raw in ["get /health HTTP/1.1\r\nHost: a", "GET /whoami HTTP/1.1\r\nAccept: */*", "POST /nowhere", ""] {
        let Some(mut request) = parse(raw) else {
            log.push_str("bad request\n");
            continue;
        };
        request.authorization = Some(format!("Bearer {token}"));
        let response = match routes.get(request.path.as_str()) {
            Some(handler) => handler(&request),
            None => Response { status: 404, body: "not found".into() },
        };
        writeln!(log, "{} {} {} {:?}", request.method, request.path, response.status, request.headers).unwrap();
        // leak: writeln!(log, "  {} bytes", response.body.len()).unwrap();
        bodies.push(response.body);
    }
    print!("{log}");
}
