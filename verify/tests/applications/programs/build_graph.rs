//! Build steps run in dependency order; some receive a secret, and the log names the steps.
use std::collections::{HashMap, HashSet};

struct Step {
    needs: Vec<&'static str>,
    action: Box<dyn Fn(&[u64]) -> u64>,
}

#[derive(Default)]
struct Build {
    steps: HashMap<&'static str, Step>,
}

#[derive(Default)]
struct Progress {
    outputs: HashMap<&'static str, u64>,
    active: HashSet<&'static str>,
    order: Vec<&'static str>,
}

impl Build {
    fn step(mut self, name: &'static str, needs: &[&'static str], action: impl Fn(&[u64]) -> u64 + 'static) -> Self {
        self.steps.insert(name, Step { needs: needs.to_vec(), action: Box::new(action) });
        self
    }

    fn run(&self, name: &'static str, progress: &mut Progress) -> Result<u64, String> {
        if let Some(&output) = progress.outputs.get(name) {
            return Ok(output);
        }
        if !progress.active.insert(name) {
            return Err(format!("{name} depends on itself"));
        }
        let step = self.steps.get(name).ok_or(format!("no step {name}"))?;
        let mut inputs = Vec::new();
        for need in &step.needs {
            inputs.push(self.run(need, progress)?);
        }
        let output = (step.action)(&inputs);
        // leak: if output == 0 { return Err(format!("{name} made nothing")); }
        progress.active.remove(name);
        progress.outputs.insert(name, output);
        progress.order.push(name);
        Ok(output)
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let build = Build::default()
        .step("compile", &[], |_| 0xc0de)
        .step("sign", &["compile"], move |inputs| inputs[0].wrapping_mul(key))
        .step("package", &["compile", "sign"], |inputs| inputs.iter().fold(0, |all, input| all ^ input))
        .step("loop", &["loop"], |_| 1);
    let mut progress = Progress::default();
    for goal in ["package", "loop", "deploy"] {
        match build.run(goal, &mut progress) {
            Ok(_output) => println!("built {goal}"), // leak: Ok(output) => println!("built {goal} as {output:x}"),
            Err(message) => println!("failed: {message}"),
        }
    }
    println!("{}", progress.order.join(" -> "));
}
