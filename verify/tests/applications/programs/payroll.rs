//! A payroll with a labelled salary field prints head counts by department.
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Department {
    Sales,
    Research,
    Support,
}

#[ifc::track]
#[derive(Clone)]
struct Employee {
    name: String,
    department: Department,
    years: u8,
    #[label(secret)]
    salary: u64,
}

fn hire(name: &str, department: Department, years: u8, salary: u64) -> Employee {
    Employee { name: name.to_string(), department, years, salary }
}

fn give_raises(staff: &mut [Employee]) {
    for employee in staff.iter_mut().filter(|employee| employee.years >= 3) {
        employee.salary += employee.salary / 20;
        if employee.salary > 90_000 {
            employee.salary = 90_000;
            // leak: employee.name.push('*');
        }
    }
}

fn main() {
    let base: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut staff = vec![
        hire("lead", Department::Research, 7, base + 500),
        hire("agent", Department::Sales, 2, 41_000),
        hire("helper", Department::Support, 4, base / 2),
        hire("analyst", Department::Research, 1, 52_000),
    ];
    give_raises(&mut staff);
    staff.sort_by(|a, b| a.name.cmp(&b.name)); // leak: staff.sort_by(|a, b| b.salary.cmp(&a.salary));
    let mut teams: BTreeMap<Department, Vec<&str>> = BTreeMap::new();
    for employee in &staff {
        teams.entry(employee.department).or_default().push(&employee.name);
    }
    let _budget: u64 = staff.iter().map(|employee| employee.salary).sum();
    for (department, names) in teams {
        println!("{department:?} ({}): {}", names.len(), names.join(", "));
    }
}
