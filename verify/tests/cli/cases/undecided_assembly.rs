//! Nor is inline assembly.
#[ifc::track]
fn main() {
    #[label(secret)]
    let key = 1;
    unsafe { std::arch::asm!("syscall", in("rax") 60, in("rdi") key) };
}
