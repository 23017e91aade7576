//! A ring buffer of samples with secret readings feeds a moving average, and reports overruns.
#[derive(Clone, Copy, Default)]
struct Sample {
    at: u32,
    reading: f32,
}

struct Ring<T, const N: usize> {
    slots: [Option<T>; N],
    head: usize,
    len: usize,
    overruns: u32,
}

impl<T: Copy, const N: usize> Ring<T, N> {
    fn new() -> Self {
        Ring { slots: [None; N], head: 0, len: 0, overruns: 0 }
    }

    fn push(&mut self, item: T) -> Option<T> {
        let old = self.slots[(self.head + self.len) % N].replace(item);
        if self.len == N {
            self.head = (self.head + 1) % N;
            self.overruns += 1;
        } else {
            self.len += 1;
        }
        old
    }

    fn iter(&self) -> impl Iterator<Item = T> + '_ {
        (0..self.len).filter_map(|offset| self.slots[(self.head + offset) % N])
    }
}

struct Monitor {
    window: Ring<Sample, 4>,
    alerts: Vec<u32>,
}

impl Monitor {
    fn record(&mut self, sample: Sample) {
        if let Some(dropped) = self.window.push(sample) {
            println!("sample from t={} left the window", dropped.at);
        }
        let mean = self.window.iter().map(|sample| sample.reading).sum::<f32>() / self.window.len as f32;
        if (sample.reading - mean).abs() > 10.0 {
            self.alerts.push(sample.at);
            // leak: self.window = Ring::new();
        }
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let pulse: f32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut monitor = Monitor { window: Ring::new(), alerts: Vec::new() };
    for at in (0..70).step_by(10) {
        monitor.record(Sample { at, reading: pulse * (at as f32).sin() });
    }
    let times: Vec<u32> = monitor.window.iter().map(|sample| sample.at).collect(); // leak: let times = monitor.alerts;
    println!("{times:?}, {} overruns", monitor.window.overruns);
}
