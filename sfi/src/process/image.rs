//! The executable that this process runs, as the loader laid it out.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::{ptr, slice};

#[cfg(target_pointer_width = "32")]
use libc::Elf32_Phdr as Segment;
#[cfg(target_pointer_width = "64")]
use libc::Elf64_Phdr as Segment;

/// A function that runs before `main`. glibc passes it the arguments and the environment.
pub(super) type Constructor = extern "C" fn(c_int, *const *const c_char, *const *const c_char);

pub(super) struct Image {
    /// What the loader added to each address in the file.
    base: usize,
    segments: &'static [Segment],
}

impl Image {
    pub(super) fn current() -> Self {
        unsafe extern "C" fn first(
            info: *mut libc::dl_phdr_info,
            _: usize,
            out: *mut c_void,
        ) -> c_int {
            // SAFETY: `info` is valid for this call, and `out` is the `Image` below. The first
            // object is the executable, whose headers stay mapped for the life of the process.
            unsafe {
                let info = &*info;
                *out.cast() = Image {
                    base: info.dlpi_addr as usize,
                    segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                };
            }
            1
        }
        let mut image = Self {
            base: 0,
            segments: &[],
        };
        // SAFETY: `first` is given the pointer that it expects.
        unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut image).cast()) };
        image
    }

    /// Where a function is in the file, which is the same in every run. `None` in a shared library.
    pub(super) fn offset_of(&self, function: *const ()) -> Option<usize> {
        let offset = function.addr().wrapping_sub(self.base);
        let holds = |segment: &Segment| {
            segment.p_type == libc::PT_LOAD
                && offset.wrapping_sub(segment.p_vaddr as usize) < segment.p_memsz as usize
        };
        self.segments.iter().any(holds).then_some(offset)
    }

    pub(super) fn address_of<T>(&self, offset: usize) -> *const T {
        ptr::with_exposed_provenance(self.base.wrapping_add(offset))
    }

    /// The executable's constructors, in the order in which they run.
    #[cfg(not(target_feature = "crt-static"))]
    pub(super) fn constructors(&self) -> &'static [Option<Constructor>] {
        const DT_NULL: usize = 0;
        const DT_INIT_ARRAY: usize = 25;
        const DT_INIT_ARRAYSZ: usize = 27;

        let entry = |tag| {
            let segment = self
                .segments
                .iter()
                .find(|it| it.p_type == libc::PT_DYNAMIC)?;
            let count = segment.p_memsz as usize / size_of::<[usize; 2]>();
            // SAFETY: the dynamic segment is a mapped array of pairs of words.
            let entries: &[[usize; 2]] =
                unsafe { slice::from_raw_parts(self.address_of(segment.p_vaddr as usize), count) };
            let mut entries = entries.iter().take_while(|entry| entry[0] != DT_NULL);
            entries.find(|entry| entry[0] == tag).map(|entry| entry[1])
        };
        match (entry(DT_INIT_ARRAY), entry(DT_INIT_ARRAYSZ)) {
            // SAFETY: these two entries give the place and size of an array of function pointers,
            // which the loader has relocated and no one writes again.
            (Some(offset), Some(size)) => unsafe {
                slice::from_raw_parts(self.address_of(offset), size / size_of::<Constructor>())
            },
            _ => &[],
        }
    }

    /// A static executable may have no dynamic segment, but it has symbols that a library lacks.
    #[cfg(target_feature = "crt-static")]
    pub(super) fn constructors(&self) -> &'static [Option<Constructor>] {
        unsafe extern "C" {
            static __init_array_start: [Option<Constructor>; 0];
            static __init_array_end: [Option<Constructor>; 0];
        }
        let (start, end) = (&raw const __init_array_start, &raw const __init_array_end);
        let count = (end.addr() - start.addr()) / size_of::<Constructor>();
        // SAFETY: the linker puts these symbols around the array, which no one writes again.
        unsafe { slice::from_raw_parts(start.cast(), count) }
    }
}
