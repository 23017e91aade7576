//! One leak, in each format.

use crate::support::Package;

const PROGRAM: &str = r#"fn is_weak(length: usize) -> bool {
    length < 8
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().next().unwrap_or_default();
    if is_weak(password.len()) {
        println!("say \"weak\"");
    }
}
"#;

#[test]
fn a_leak_is_told_once_from_its_label_to_its_channel() {
    let package = Package::new("reported", "");
    package.file("src/main.rs", PROGRAM);

    let human = package.ifc(&["check", "--quiet"]);
    assert_eq!(human.code, 1);
    let text = &human.stderr;
    assert!(
        text.starts_with("error: secret data reaches standard output\n  --> src/main.rs:10:9\n"),
        "{text}"
    );
    for part in [
        "labelled `secret` here",
        "decides this branch",
        "the flow is implicit",
        "help: ",
        "found 1 leak\n",
    ] {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
    assert!(!text.contains("library/"), "{text}");

    let json = package.ifc(&["check", "--message-format", "json"]).json();
    let steps = json["targets"][0]["leaks"][0]["steps"].as_array().unwrap();
    let line = |kind| &steps.iter().rfind(|step| step["kind"] == kind).unwrap()["position"]["line"];
    assert_eq!([line("source"), line("branch"), line("sink")], [8, 9, 10]);

    let sarif = package.ifc(&["check", "--message-format", "sarif"]).json();
    let [result] = &sarif["runs"][0]["results"].as_array().unwrap()[..] else {
        panic!("{sarif:#}")
    };
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "src/main.rs");
    assert_eq!(place["region"]["startLine"], 10);
    assert_eq!(
        result["codeFlows"][0]["threadFlows"][0]["locations"]
            .as_array()
            .unwrap()
            .len(),
        steps.len()
    );

    let dot = package.ifc(&["check", "--message-format", "dot"]).stdout;
    assert_eq!(dot.matches(" -> ").count(), steps.len() - 1);
    assert!(dot.contains(r#"println!(\"say \\\"weak\\\"\");"#), "{dot}");
}
