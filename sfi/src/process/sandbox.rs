//! The system-call allow-list.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

/// Enough to compute, allocate, tell the time, print, and run threads.
const ALLOWED: &[libc::c_long] = &[
    libc::SYS_brk,
    libc::SYS_clock_getres,
    libc::SYS_clock_gettime,
    libc::SYS_clock_nanosleep,
    libc::SYS_close,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_futex,
    libc::SYS_getpid,
    libc::SYS_getrandom,
    libc::SYS_gettid,
    libc::SYS_gettimeofday,
    libc::SYS_membarrier,
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_nanosleep,
    libc::SYS_ppoll,
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_recvfrom,
    libc::SYS_restart_syscall,
    libc::SYS_rseq,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sched_getaffinity,
    libc::SYS_sched_yield,
    libc::SYS_sendto,
    libc::SYS_set_robust_list,
    libc::SYS_sigaltstack,
    libc::SYS_write,
    libc::SYS_writev,
];

/// Makes every system call fail with `EPERM` in all threads, except those above and `extra`.
#[allow(
    clippy::useless_conversion,
    reason = "`c_long` has 32 bits on some targets"
)]
pub(super) fn confine(extra: &[i64]) -> Result<(), Box<dyn Error>> {
    if let Some(call) = extra.iter().find(|&&call| u32::try_from(call).is_err()) {
        return Err(format!("{call} is not the number of a system call").into());
    }
    let first_argument = |operator, value| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, operator, value)
            .and_then(|condition| SeccompRule::new(vec![condition]))
            .map(|rule| vec![rule])
    };
    // With root's rights, these two would take away a page that the parent maps too.
    let harmless_advice = [libc::MADV_HWPOISON, libc::MADV_SOFT_OFFLINE]
        .map(|advice| SeccompCondition::new(2, SeccompCmpArgLen::Dword, Ne, advice as u64));
    let harmless_advice = SeccompRule::new(harmless_advice.into_iter().collect::<Result<_, _>>()?)?;
    let (thread, this_process) = (libc::CLONE_THREAD as u64, std::process::id().into());
    let conditional = [
        (libc::SYS_clone, first_argument(MaskedEq(thread), thread)?),
        (
            libc::SYS_prctl,
            first_argument(Eq, libc::PR_SET_NAME as u64)?,
        ),
        (libc::SYS_tgkill, first_argument(Eq, this_process)?),
        (libc::SYS_madvise, vec![harmless_advice]),
        (libc::SYS_clone3, Vec::new()),
    ];
    let always = ALLOWED.iter().map(|&call| (call, Vec::new()));
    let mut rules: BTreeMap<i64, _> = (always.chain(conditional))
        .map(|(call, rules)| (call.into(), rules))
        .collect();
    rules.extend(extra.iter().map(|&call| (call, Vec::new())));

    // A filter cannot see the flags of `clone3`. On `ENOSYS`, the C library falls back on `clone`.
    let clone3 = libc::SYS_clone3.into();
    if !extra.contains(&clone3) {
        let missing = SeccompAction::Errno(libc::ENOSYS as u32);
        apply([(clone3, Vec::new())].into(), missing, SeccompAction::Allow)?;
    }
    apply(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
    )
}

fn apply(
    rules: BTreeMap<i64, Vec<SeccompRule>>,
    on_match: SeccompAction,
    otherwise: SeccompAction,
) -> Result<(), Box<dyn Error>> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, otherwise, on_match, architecture)?;
    Ok(seccompiler::apply_filter_all_threads(
        &BpfProgram::try_from(filter)?,
    )?)
}
