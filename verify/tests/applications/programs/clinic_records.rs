//! Patient records in modules have labelled diagnoses, and a rota is made from their public fields.
#[ifc::track]
mod records {
    #[derive(Clone, Copy, PartialEq, Debug)]
    pub enum Diagnosis {
        Healthy,
        Fever(u8),
        Fracture { bone: u16 },
    }

    #[derive(Clone, Debug)]
    pub struct Patient {
        pub id: u32,
        pub ward: String,
        #[label(secret)]
        pub diagnosis: Diagnosis,
        #[label(secret)]
        pub notes: Vec<String>,
    }

    pub fn admit(id: u32, ward: &str, code: u32) -> Patient {
        let diagnosis = match code % 3 {
            0 => Diagnosis::Healthy,
            1 => Diagnosis::Fever(code as u8),
            _ => Diagnosis::Fracture { bone: code as u16 },
        };
        Patient { id, ward: ward.to_string(), diagnosis, notes: Vec::new() }
    }
}

mod rounds {
    use crate::records::{Diagnosis, Patient};

    pub fn visit(patient: &mut Patient) {
        match patient.diagnosis {
            Diagnosis::Healthy => {} // leak: Diagnosis::Healthy => patient.ward.clear(),
            Diagnosis::Fever(degrees) => patient.notes.push(format!("fever of {degrees}")),
            Diagnosis::Fracture { bone } => patient.notes.push(format!("cast on bone {bone}")),
        }
    }

    pub fn rota(patients: &[Patient]) -> Vec<String> {
        let wards = patients.chunk_by(|a, b| a.ward == b.ward);
        wards.map(|ward| format!("{}: {:?}", ward[0].ward, ward.iter().map(|p| p.id).collect::<Vec<_>>())).collect()
    }
}

fn main() {
    let code: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut patients = vec![records::admit(1, "east", code), records::admit(2, "east", 4), records::admit(3, "west", code / 2)];
    patients.iter_mut().for_each(rounds::visit);
    // leak: dbg!(&patients[0]);
    for line in rounds::rota(&patients) {
        println!("{line}");
    }
}
