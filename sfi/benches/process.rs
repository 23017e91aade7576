//! A call to a process domain, beside a round trip to a process over pipes.

#[cfg(target_os = "linux")]
fn main() {
    linux::main();
}

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::hint::black_box;
    use std::io::{self, Read, Write};
    use std::os::fd::AsFd;
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};

    use sfi::process::{Builder, Channel, RRef};
    use timing::{Comparison, report, selected};

    #[sfi::interface]
    trait Service {
        fn add(&mut self, amount: u64) -> u64;
        #[read_only]
        fn echo(&self, bytes: Vec<u8>) -> Vec<u8>;
        fn exit(&mut self);
    }

    impl Service for Vec<u64> {
        fn add(&mut self, amount: u64) -> u64 {
            self[0] += amount;
            self[0]
        }

        fn echo(&self, bytes: Vec<u8>) -> Vec<u8> {
            bytes
        }

        fn exit(&mut self) {
            std::process::exit(1);
        }
    }

    fn service(builder: Builder, words: usize) -> RRef<dyn Service> {
        builder.spawn(vec![0u64; words]).unwrap()
    }

    /// The peer: a process that returns messages of one size, with no encoding at all.
    fn echo_pipes(size: usize) -> io::Result<()> {
        let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let mut message = vec![0; size];
        while input.read_exact(&mut message).is_ok() {
            output.write_all(&message)?;
        }
        Ok(())
    }

    fn with_pipes(size: usize, compare: impl FnOnce(&mut dyn FnMut())) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env("ECHO_SIZE", size.to_string());
        let mut peer = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut message = vec![1; size];
        compare(&mut || {
            peer.stdin.as_mut().unwrap().write_all(&message).unwrap();
            peer.stdout
                .as_mut()
                .unwrap()
                .read_exact(&mut message)
                .unwrap();
        });
        peer.wait().unwrap();
    }

    pub fn main() {
        if let Ok(size) = std::env::var("ECHO_SIZE") {
            return echo_pipes(size.parse().unwrap()).unwrap();
        }
        if selected("small") {
            with_pipes(8, small_calls);
        }
        if selected("large") {
            for size in [4 << 10, 1 << 20] {
                with_pipes(size, |pipes| large_calls(size, pipes));
            }
        }
        if selected("state") {
            states();
        }
    }

    fn small_calls(pipes: &mut dyn FnMut()) {
        let plain = service(Builder::new(), 1);
        let strict = Builder::new().sandbox().memory_limit(1 << 26);
        let strict = service(strict.deadline(Duration::from_secs(10)), 1);
        let echo = |channel: &mut Channel<u64, u64>| {
            while let Some(value) = channel.recv() {
                channel.send(&value);
            }
        };
        let mut task = Builder::new().task(echo).unwrap();
        let cases = [
            "call and checkpoint",
            "the same with all limits",
            "task, send and receive",
        ];
        let times = Comparison::new("A round trip with 8 bytes each way", 1)
            .self_timed("pipes", warm(pipes))
            .self_timed(cases[0], warm(|| assert!(plain.add(1).is_ok())))
            .self_timed(cases[1], warm(|| assert!(strict.add(1).is_ok())))
            .self_timed(
                cases[2],
                warm(|| assert!(task.send(&1).and(task.recv()).is_ok())),
            )
            .run();
        for case in cases {
            report(
                &format!("{case} / pipes"),
                times.ns(case) / times.ns("pipes"),
                "<= 0.5",
            );
        }
    }

    /// Cases take turns, so each round starts by waking its peer. That is not timed.
    fn warm(mut job: impl FnMut()) -> impl FnMut(u64) -> Duration {
        move |calls| {
            (0..8).for_each(|_| job());
            let start = Instant::now();
            (0..calls).for_each(|_| job());
            start.elapsed()
        }
    }

    fn large_calls(size: usize, pipes: &mut dyn FnMut()) {
        let (service, mut bytes) = (service(Builder::new(), 1), vec![1; size]);
        Comparison::new(format!("A round trip with {size} bytes each way"), 1)
            .self_timed("pipes", warm(pipes))
            .self_timed(
                "call",
                warm(|| bytes = service.echo(std::mem::take(&mut bytes)).unwrap()),
            )
            .rounds(30)
            .run();
    }

    fn states() {
        for words in [1, 1 << 17] {
            let running = service(Builder::new(), words);
            Comparison::new(format!("With a state of {} bytes", 8 * words), 1)
                .self_timed(
                    "call and checkpoint",
                    warm(|| assert!(running.add(1).is_ok())),
                )
                .case("fault and restart", || assert!(running.exit().is_err()))
                .case("start and end", || {
                    drop(black_box(service(Builder::new(), words)))
                })
                .rounds(30)
                .run();
        }
    }
}
