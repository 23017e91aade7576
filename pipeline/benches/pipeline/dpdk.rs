//! Macswap and four null stages on `net_null`, beside testpmd's macswap.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use pipeline::functions::MacSwap;
use pipeline::ports::dpdk::{Dpdk, DpdkPort};
use pipeline::{Chain, Error, Pipeline, Scheduler, Stage, receive};

use crate::{Outcome, is_installed};

/// Each rate is the best of this many windows.
const WINDOWS: usize = 10;
const WINDOW: Duration = Duration::from_millis(100);

fn five_domains(port: DpdkPort) -> Result<Pipeline, Error> {
    let null = || Stage::new("null", |chain| chain);
    let chain = receive(port.clone()).isolate(Stage::function("macswap", MacSwap)?);
    Ok(chain
        .isolate(null()?)
        .isolate(null()?)
        .isolate(null()?)
        .isolate(null()?)
        .send(port))
}

/// Millions of packets a second, over all cores.
fn rate(dpdk: Dpdk, cores: u16) -> Outcome<f64> {
    let mut best: f64 = 0.0;
    for window in 0..WINDOWS {
        let queues = dpdk.open(&format!("net_null_{cores}_{window}"), cores)?;
        let scheduler = Scheduler::new();
        let reports = std::thread::scope(|scope| {
            scope.spawn(|| {
                sleep(WINDOW);
                scheduler.stop();
            });
            scheduler.run(queues, |queue| five_domains(queue.bind()))
        })?;
        let longest = reports
            .iter()
            .map(|report| report.elapsed)
            .max()
            .unwrap_or(WINDOW);
        best = best.max(
            reports.iter().map(|report| report.sent).sum::<u64>() as f64
                / longest.as_secs_f64()
                / 1e6,
        );
    }
    Ok(best)
}

fn testpmd_rate() -> Outcome<f64> {
    let mut testpmd = Command::new("dpdk-testpmd")
        .args(Dpdk::VIRTUAL_ONLY)
        .args("-l 0,1 --vdev net_null0 -- -i --forward-mode=macswap --burst=32 --total-num-mbufs=4095".split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut commands = testpmd.stdin.take().ok_or("no pipe to testpmd")?;
    writeln!(commands, "start")?;
    sleep(Duration::from_secs(2));
    for _ in 0..=WINDOWS {
        writeln!(commands, "show port stats 0")?;
        sleep(WINDOW);
    }
    writeln!(commands, "quit")?;
    let output = String::from_utf8(testpmd.wait_with_output()?.stdout)?;
    let rates = output
        .split("Tx-pps:")
        .skip(1)
        .filter_map(|rest| rest.split_whitespace().next()?.parse::<u64>().ok());
    Ok(rates.max().ok_or("testpmd printed no rate")? as f64 / 1e6)
}

pub fn run() -> Outcome {
    if !is_installed("dpdk-testpmd") {
        return Ok(());
    }
    // Each window has a new device, with a pool of its own.
    let dpdk =
        Dpdk::init(Dpdk::VIRTUAL_ONLY.map(|option| if option == "64" { "512" } else { option }))?;
    let (testpmd, one, two) = (testpmd_rate()?, rate(dpdk, 1)?, rate(dpdk, 2)?);
    println!("\nnet_null, batches of 32");
    for (name, rate) in [
        ("testpmd macswap, one core", testpmd),
        ("five domains, one core", one),
        ("five domains, two cores", two),
    ] {
        println!("  {name:<56}{rate:>14.2} Mpps");
    }
    timing::report("five domains / testpmd", one / testpmd, ">= 0.9");
    timing::report("two cores / one", two / one, "none");
    Ok(())
}
