//! A grade book turns secret marks into letters by table, and publishes only who handed work in.
use std::collections::{BTreeMap, HashSet};

const LETTERS: [char; 5] = ['F', 'D', 'C', 'B', 'A'];

#[derive(Default)]
struct Student {
    marks: Vec<Option<u32>>,
    letter: Option<char>,
}

fn grade(student: &mut Student, histogram: &mut [u32; 5]) {
    let handed_in: Vec<u32> = student.marks.iter().flatten().copied().collect();
    if handed_in.is_empty() {
        return;
    }
    let mean = handed_in.iter().sum::<u32>() / handed_in.len() as u32;
    let band = (mean as usize / 20).min(4);
    histogram[band] += 1;
    student.letter = Some(LETTERS[band]); // leak: student.letter = (band > 1).then_some(LETTERS[band]);
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let seed: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut class: BTreeMap<&str, Student> = BTreeMap::new();
    let absent: HashSet<(&str, u32)> = [("s2", 0), ("s3", 0), ("s3", 1)].into_iter().collect();
    for test in 0..2 {
        for name in ["s1", "s2", "s3"] {
            let mark = (seed >> test) % 101;
            class.entry(name).or_default().marks.push((!absent.contains(&(name, test))).then_some(mark));
        }
    }
    let mut histogram = [0; 5];
    class.values_mut().for_each(|student| grade(student, &mut histogram));
    for (name, student) in &class {
        let missing = student.marks.iter().filter(|mark| mark.is_none()).count();
        println!("{name}: {missing} missing, graded: {}", student.letter.is_some());
    }
    // leak: println!("{} failed", histogram[0]);
}
