//! The part of LLVM's C API that we use, loaded from the toolchain at run time.
//!
//! These functions do not leave the `llvm` module, which keeps LLVM's two rules for them: a handle
//! is used only while its context lives, and only after its kind has been checked.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, anyhow, ensure};
use libloading::Library;

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub(super) struct $name(*mut c_void);

        #[allow(dead_code, reason = "not every kind of handle can be null")]
        impl $name {
            pub(super) const NULL: Self = Self(null_mut());

            pub(super) fn some(self) -> Option<Self> {
                (!self.0.is_null()).then_some(self)
            }
        }
    )*};
}

handles!(Context Unit Value Ty BasicBlock Metadata Attribute Buffer DataLayout Handle);

macro_rules! api {
    ($($name:ident = $symbol:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {
        struct Api {
            $($name: unsafe extern "C" fn($($ty),*) $(-> $result)?,)*
            /// Since LLVM 22, the values of a `switch` are not among its operands.
            case_value: Option<unsafe extern "C" fn(Value, c_uint) -> Value>,
            _library: Library,
        }

        impl Api {
            fn open(path: &Path) -> Result<Self> {
                // SAFETY: this is the toolchain's own LLVM, and the signatures are those of its
                // headers. The library is kept for as long as the pointers are.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self {
                        $($name: *library.get(stringify!($symbol)).context(stringify!($symbol))?,)*
                        case_value: library.get("LLVMGetSwitchCaseValue").ok().map(|found| *found),
                        _library: library,
                    })
                }
            }
        }

        $(pub(super) fn $name($($argument: $ty),*) $(-> $result)? {
            // SAFETY: see the module's text.
            unsafe { (api().$name)($($argument),*) }
        })*
    };
}

type Text = *const c_char;

api! {
    raw_version = LLVMGetVersion(major: &mut c_uint, minor: &mut c_uint, patch: &mut c_uint);
    create_context = LLVMContextCreate() -> Context;
    dispose_context = LLVMContextDispose(context: Context);
    set_diagnostic_handler = LLVMContextSetDiagnosticHandler(context: Context, handler: extern "C" fn(Handle, Handle), state: Handle);
    dispose_message = LLVMDisposeMessage(text: Text);
    buffer_of_file = LLVMCreateMemoryBufferWithContentsOfFile(path: Text, out: &mut Buffer, error: &mut Text) -> c_int;
    buffer_of_range = LLVMCreateMemoryBufferWithMemoryRange(start: *const u8, length: usize, name: Text, terminated: c_int) -> Buffer;
    buffer_start = LLVMGetBufferStart(buffer: Buffer) -> *const u8;
    buffer_size = LLVMGetBufferSize(buffer: Buffer) -> usize;
    dispose_buffer = LLVMDisposeMemoryBuffer(buffer: Buffer);
    lazy_unit = LLVMGetBitcodeModuleInContext2(context: Context, buffer: Buffer, out: &mut Unit) -> c_int;
    create_pass_manager = LLVMCreateFunctionPassManagerForModule(unit: Unit) -> Handle;
    run_pass_manager = LLVMRunFunctionPassManager(manager: Handle, function: Value) -> c_int;
    dispose_pass_manager = LLVMDisposePassManager(manager: Handle);
    create_pass_options = LLVMCreatePassBuilderOptions() -> Handle;
    dispose_pass_options = LLVMDisposePassBuilderOptions(options: Handle);
    run_passes = LLVMRunPassesOnFunction(function: Value, passes: Text, machine: Handle, options: Handle) -> Handle;
    data_layout = LLVMGetModuleDataLayout(unit: Unit) -> DataLayout;
    size_of = LLVMABISizeOfType(layout: DataLayout, ty: Ty) -> u64;
    bits_of = LLVMSizeOfTypeInBits(layout: DataLayout, ty: Ty) -> u64;
    offset_of = LLVMOffsetOfElement(layout: DataLayout, ty: Ty, index: c_uint) -> u64;

    first_function = LLVMGetFirstFunction(unit: Unit) -> Value;
    next_function = LLVMGetNextFunction(function: Value) -> Value;
    first_global = LLVMGetFirstGlobal(unit: Unit) -> Value;
    next_global = LLVMGetNextGlobal(global: Value) -> Value;
    first_alias = LLVMGetFirstGlobalAlias(unit: Unit) -> Value;
    next_alias = LLVMGetNextGlobalAlias(alias: Value) -> Value;
    aliasee = LLVMAliasGetAliasee(alias: Value) -> Value;
    unit_of = LLVMGetGlobalParent(global: Value) -> Unit;
    is_declaration = LLVMIsDeclaration(global: Value) -> c_int;
    linkage = LLVMGetLinkage(global: Value) -> c_uint;
    visibility = LLVMGetVisibility(global: Value) -> c_uint;
    raw_section = LLVMGetSection(global: Value) -> Text;
    global_type = LLVMGlobalGetValueType(global: Value) -> Ty;
    initializer = LLVMGetInitializer(global: Value) -> Value;
    is_constant = LLVMIsGlobalConstant(global: Value) -> c_int;
    is_thread_local = LLVMIsThreadLocal(global: Value) -> c_int;
    alignment = LLVMGetAlignment(value: Value) -> c_uint;
    raw_attribute_kind = LLVMGetEnumAttributeKindForName(name: *const u8, length: usize) -> c_uint;
    attribute = LLVMGetEnumAttributeAtIndex(function: Value, index: c_uint, kind: c_uint) -> Attribute;
    remove_attribute = LLVMRemoveEnumAttributeAtIndex(function: Value, index: c_uint, kind: c_uint);
    attribute_number = LLVMGetEnumAttributeValue(attribute: Attribute) -> u64;
    attribute_type = LLVMGetTypeAttributeValue(attribute: Attribute) -> Ty;
    count_params = LLVMCountParams(function: Value) -> c_uint;
    param = LLVMGetParam(function: Value, index: c_uint) -> Value;

    type_kind = LLVMGetTypeKind(ty: Ty) -> c_uint;
    return_type = LLVMGetReturnType(ty: Ty) -> Ty;
    element_type = LLVMGetElementType(ty: Ty) -> Ty;
    field_type = LLVMStructGetTypeAtIndex(ty: Ty, index: c_uint) -> Ty;
    count_fields = LLVMCountStructElementTypes(ty: Ty) -> c_uint;
    array_length = LLVMGetArrayLength2(ty: Ty) -> u64;
    vector_length = LLVMGetVectorSize(ty: Ty) -> c_uint;
    int_type = LLVMIntTypeInContext(context: Context, bits: c_uint) -> Ty;
    int_width = LLVMGetIntTypeWidth(ty: Ty) -> c_uint;

    value_kind = LLVMGetValueKind(value: Value) -> c_uint;
    type_of = LLVMTypeOf(value: Value) -> Ty;
    raw_name = LLVMGetValueName2(value: Value, length: &mut usize) -> *const u8;
    raw_print = LLVMPrintValueToString(value: Value) -> Text;
    operand = LLVMGetOperand(value: Value, index: c_uint) -> Value;
    count_operands = LLVMGetNumOperands(value: Value) -> c_int;
    small_int = LLVMConstIntGetZExtValue(value: Value) -> u64;
    const_cast = LLVMConstBitCast(value: Value, ty: Ty) -> Value;
    const_opcode = LLVMGetConstOpcode(value: Value) -> c_uint;
    element = LLVMGetAggregateElement(value: Value, index: c_uint) -> Value;
    is_string = LLVMIsConstantString(value: Value) -> c_int;
    raw_string = LLVMGetAsString(value: Value, length: &mut usize) -> *const u8;
    raw_assembly = LLVMGetInlineAsmAsmString(value: Value, length: &mut usize) -> *const u8;

    first_block = LLVMGetFirstBasicBlock(function: Value) -> BasicBlock;
    next_block = LLVMGetNextBasicBlock(block: BasicBlock) -> BasicBlock;
    first_instruction = LLVMGetFirstInstruction(block: BasicBlock) -> Value;
    next_instruction = LLVMGetNextInstruction(instruction: Value) -> Value;
    opcode = LLVMGetInstructionOpcode(instruction: Value) -> c_uint;
    count_successors = LLVMGetNumSuccessors(terminator: Value) -> c_uint;
    successor = LLVMGetSuccessor(terminator: Value, index: c_uint) -> BasicBlock;
    condition = LLVMGetCondition(branch: Value) -> Value;
    incoming_block = LLVMGetIncomingBlock(phi: Value, index: c_uint) -> BasicBlock;
    allocated_type = LLVMGetAllocatedType(alloca: Value) -> Ty;
    indexed_type = LLVMGetGEPSourceElementType(gep: Value) -> Ty;
    wrap_flags = LLVMGEPGetNoWrapFlags(gep: Value) -> c_uint;
    set_volatile = LLVMSetVolatile(access: Value, volatile: c_int);
    ordering = LLVMGetOrdering(access: Value) -> c_uint;
    update_op = LLVMGetAtomicRMWBinOp(update: Value) -> c_uint;
    int_predicate = LLVMGetICmpPredicate(compare: Value) -> c_uint;
    float_predicate = LLVMGetFCmpPredicate(compare: Value) -> c_uint;
    count_indices = LLVMGetNumIndices(instruction: Value) -> c_uint;
    raw_indices = LLVMGetIndices(instruction: Value) -> *const c_uint;
    count_arguments = LLVMGetNumArgOperands(call: Value) -> c_uint;
    callee = LLVMGetCalledValue(call: Value) -> Value;
    count_mask = LLVMGetNumMaskElements(shuffle: Value) -> c_uint;
    mask = LLVMGetMaskValue(shuffle: Value, index: c_uint) -> c_int;
    count_clauses = LLVMGetNumClauses(landing: Value) -> c_uint;

    debug_location = LLVMInstructionGetDebugLoc(instruction: Value) -> Metadata;
    location_line = LLVMDILocationGetLine(location: Metadata) -> c_uint;
    location_column = LLVMDILocationGetColumn(location: Metadata) -> c_uint;
    location_scope = LLVMDILocationGetScope(location: Metadata) -> Metadata;
    location_inlined_at = LLVMDILocationGetInlinedAt(location: Metadata) -> Metadata;
    scope_file = LLVMDIScopeGetFile(scope: Metadata) -> Metadata;
    raw_directory = LLVMDIFileGetDirectory(file: Metadata, length: &mut c_uint) -> *const u8;
    raw_file_name = LLVMDIFileGetFilename(file: Metadata, length: &mut c_uint) -> *const u8;
    subprogram = LLVMGetSubprogram(function: Value) -> Metadata;
    subprogram_line = LLVMDISubprogramGetLine(subprogram: Metadata) -> c_uint;
    raw_attachments = LLVMGlobalCopyAllMetadata(global: Value, count: &mut usize) -> Handle;
    attachment_kind = LLVMValueMetadataEntriesGetKind(entries: Handle, index: c_uint) -> c_uint;
    attachment = LLVMValueMetadataEntriesGetMetadata(entries: Handle, index: c_uint) -> Metadata;
    dispose_attachments = LLVMDisposeValueMetadataEntries(entries: Handle);
    node_tag = LLVMGetDINodeTag(node: Metadata) -> u16;
    type_bits = LLVMDITypeGetSizeInBits(ty: Metadata) -> u64;
    type_offset = LLVMDITypeGetOffsetInBits(ty: Metadata) -> u64;
    metadata_as_value = LLVMMetadataAsValue(context: Context, node: Metadata) -> Value;
    value_as_metadata = LLVMValueAsMetadata(value: Value) -> Metadata;
    count_node_operands = LLVMGetMDNodeNumOperands(node: Value) -> c_uint;
    raw_node_operands = LLVMGetMDNodeOperands(node: Value, out: *mut Value);
    raw_node_text = LLVMGetMDString(node: Value, length: &mut c_uint) -> *const u8;
}

static API: OnceLock<(PathBuf, Api)> = OnceLock::new();

fn api() -> &'static Api {
    &API.get().expect("`open` comes first").1
}

/// Loads LLVM. A process can hold only one.
pub(super) fn open(path: &Path) -> Result<()> {
    if API.get().is_none() {
        let api = Api::open(path)?;
        API.get_or_init(|| (path.to_owned(), api));
    }
    ensure!(
        API.get().is_some_and(|open| open.0 == path),
        "another LLVM is already loaded"
    );
    Ok(())
}

/// `LLVMOpcode`.
#[rustfmt::skip]
pub(super) mod op {
    macro_rules! codes { ($($name:ident = $code:literal)*) => { $(pub(crate) const $name: u32 = $code;)* } }
    codes! {
        RET = 1 BR = 2 SWITCH = 3 INVOKE = 5 UNREACHABLE = 7 ADD = 8 FADD = 9 SUB = 10 FSUB = 11
        MUL = 12 FMUL = 13 UDIV = 14 SDIV = 15 FDIV = 16 UREM = 17 SREM = 18 FREM = 19 SHL = 20
        LSHR = 21 ASHR = 22 AND = 23 OR = 24 XOR = 25 ALLOCA = 26 LOAD = 27 STORE = 28 GEP = 29
        TRUNC = 30 ZEXT = 31 SEXT = 32 FP_TO_UI = 33 FP_TO_SI = 34 UI_TO_FP = 35 SI_TO_FP = 36
        FP_TRUNC = 37 FP_EXT = 38 PTR_TO_INT = 39 INT_TO_PTR = 40 BIT_CAST = 41 ICMP = 42 FCMP = 43
        PHI = 44 CALL = 45 SELECT = 46 EXTRACT_ELEMENT = 50 INSERT_ELEMENT = 51 SHUFFLE = 52
        EXTRACT_VALUE = 53 INSERT_VALUE = 54 FENCE = 55 CMP_XCHG = 56 ATOMIC_RMW = 57 RESUME = 58
        LANDING_PAD = 59 FNEG = 66 CALL_BR = 67 FREEZE = 68 PTR_TO_ADDR = 69 UNCOND_BR = 70 COND_BR = 71
    }
}

/// `LLVMValueKind`.
#[rustfmt::skip]
pub(super) mod kind {
    macro_rules! codes { ($($name:ident = $code:literal)*) => { $(pub(crate) const $name: u32 = $code;)* } }
    codes! {
        ARGUMENT = 0 FUNCTION = 5 ALIAS = 6 VARIABLE = 8 EXPRESSION = 10 UNDEF = 14 ZERO = 15
        DATA_ARRAY = 16 INT = 18 FLOAT = 19 NULL = 20 ASSEMBLY = 23 INSTRUCTION = 24 POISON = 25
    }
}

/// `LLVMTypeKind`.
#[rustfmt::skip]
pub(super) mod shape {
    macro_rules! codes { ($($name:ident = $code:literal)*) => { $(pub(crate) const $name: u32 = $code;)* } }
    codes! { VOID = 0 LABEL = 7 INT = 8 STRUCT = 10 ARRAY = 11 POINTER = 12 VECTOR = 13 METADATA = 14 }
}

/// The index of a function's own attributes. Its parameters count from 1.
pub(super) const FUNCTION_INDEX: c_uint = !0;

fn copied<T: Clone>(start: *const T, length: usize) -> Vec<T> {
    if length == 0 {
        return Vec::new();
    }
    // SAFETY: each caller passes a range that LLVM has just given.
    unsafe { std::slice::from_raw_parts(start, length) }.to_vec()
}

fn text<N: Default + TryInto<usize>>(get: impl FnOnce(&mut N) -> *const u8) -> String {
    let mut length = N::default();
    let start = get(&mut length);
    let bytes = copied(start, length.try_into().unwrap_or(0));
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

fn terminated(text: Text) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: each caller passes a C string that LLVM has just given.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

fn message(raw: Text) -> String {
    let text = terminated(raw);
    dispose_message(raw);
    text
}

pub(super) fn major_version() -> u32 {
    let mut major = 0;
    raw_version(&mut major, &mut 0, &mut 0);
    major
}

pub(super) fn name(value: Value) -> String {
    text(|length| raw_name(value, length))
}

pub(super) fn section(global: Value) -> String {
    terminated(raw_section(global))
}

pub(super) fn print(value: Value) -> String {
    message(raw_print(value))
}

pub(super) fn assembly(value: Value) -> String {
    text(|length| raw_assembly(value, length))
}

pub(super) fn string(value: Value) -> Vec<u8> {
    let mut length = 0;
    let start = raw_string(value, &mut length);
    copied(start, length)
}

pub(super) fn indices(instruction: Value) -> Vec<c_uint> {
    copied(
        raw_indices(instruction),
        count_indices(instruction) as usize,
    )
}

pub(super) fn file_path(file: Metadata) -> PathBuf {
    Path::new(&text(|length| raw_directory(file, length)))
        .join(text(|length| raw_file_name(file, length)))
}

/// The text of a metadata string, or nothing.
pub(super) fn node_text(node: Value) -> String {
    node.some().map_or_else(String::new, |node| {
        text(|length| raw_node_text(node, length))
    })
}

/// The operands of a metadata node, some of them null. A null node has none.
pub(super) fn node_operands(node: Value) -> Vec<Value> {
    let Some(node) = node.some() else {
        return Vec::new();
    };
    let mut operands = vec![Value::NULL; count_node_operands(node) as usize];
    raw_node_operands(node, operands.as_mut_ptr());
    operands
}

/// A static's `!dbg` attachment.
pub(super) fn debug_attachment(global: Value) -> Option<Metadata> {
    const DBG: c_uint = 0;
    let mut count = 0;
    let entries = raw_attachments(global, &mut count);
    let index = (0..count as c_uint).find(|&index| attachment_kind(entries, index) == DBG);
    let found = index.map(|index| attachment(entries, index));
    dispose_attachments(entries);
    found
}

pub(super) fn attribute_kind(name: &str) -> c_uint {
    raw_attribute_kind(name.as_ptr(), name.len())
}

/// The value that leads to a `switch`'s successor, counted from 1.
pub(super) fn case_value(switch: Value, successor: c_uint) -> Value {
    match api().case_value {
        // SAFETY: see the module's text.
        Some(get) => unsafe { get(switch, successor) },
        None => operand(switch, 2 * successor),
    }
}

fn list<T: Copy>(first: T, next: fn(T) -> T, some: fn(T) -> Option<T>) -> impl Iterator<Item = T> {
    std::iter::successors(some(first), move |&item| some(next(item)))
}

pub(super) fn functions(unit: Unit) -> impl Iterator<Item = Value> {
    list(first_function(unit), next_function, Value::some)
}

pub(super) fn globals(unit: Unit) -> impl Iterator<Item = Value> {
    list(first_global(unit), next_global, Value::some)
}

pub(super) fn aliases(unit: Unit) -> impl Iterator<Item = Value> {
    list(first_alias(unit), next_alias, Value::some)
}

pub(super) fn blocks(function: Value) -> impl Iterator<Item = BasicBlock> {
    list(first_block(function), next_block, BasicBlock::some)
}

pub(super) fn instructions(block: BasicBlock) -> impl Iterator<Item = Value> {
    list(first_instruction(block), next_instruction, Value::some)
}

/// A context, with the files that its lazily read units point into.
pub(super) struct Session {
    pub(super) context: Context,
    files: Vec<Buffer>,
    pass_options: Handle,
}

/// A file of a [`Session`].
#[derive(Clone, Copy)]
pub(super) struct Mapped(usize);

impl Session {
    pub(super) fn new() -> Self {
        // Without a handler, LLVM ends the process when bitcode is malformed.
        extern "C" fn ignore(_: Handle, _: Handle) {}
        let context = create_context();
        set_diagnostic_handler(context, ignore, Handle::NULL);
        Self {
            context,
            files: Vec::new(),
            pass_options: create_pass_options(),
        }
    }

    pub(super) fn map(&mut self, path: &Path) -> Result<Mapped> {
        let name = CString::new(path.as_os_str().as_encoded_bytes())?;
        let (mut buffer, mut error) = (Buffer::NULL, std::ptr::null());
        if buffer_of_file(name.as_ptr(), &mut buffer, &mut error) != 0 {
            return Err(anyhow!(
                "cannot read {}: {}",
                path.display(),
                message(error)
            ));
        }
        self.files.push(buffer);
        Ok(Mapped(self.files.len() - 1))
    }

    pub(super) fn bytes(&self, file: Mapped) -> &[u8] {
        let buffer = self.files[file.0];
        // SAFETY: the buffer is never null, and lives and stays as it is until `self` is dropped.
        unsafe { std::slice::from_raw_parts(buffer_start(buffer), buffer_size(buffer)) }
    }

    /// Reads the outline of the bitcode in a range of a file, and none of its functions' code.
    pub(super) fn read(&self, file: Mapped, range: std::ops::Range<usize>) -> Option<Unit> {
        let bytes = &self.bytes(file)[range];
        let buffer = buffer_of_range(bytes.as_ptr(), bytes.len(), c"".as_ptr(), 0);
        let mut unit = Unit::NULL;
        if lazy_unit(self.context, buffer, &mut unit) != 0 {
            // LLVM takes the buffer only if it succeeds.
            dispose_buffer(buffer);
            return None;
        }
        Some(unit)
    }

    /// Reads a function's code. The C API does that only as the first step of running passes.
    pub(super) fn materialise(&self, function: Value) {
        if first_block(function).some().is_none() {
            let manager = create_pass_manager(unit_of(function));
            run_pass_manager(manager, function);
            dispose_pass_manager(manager);
        }
    }

    /// Turns the stack slots whose addresses are never taken into values.
    pub(super) fn promote(&self, function: Value) {
        remove_attribute(function, FUNCTION_INDEX, attribute_kind("optnone"));
        let error = run_passes(
            function,
            c"mem2reg".as_ptr(),
            Handle::NULL,
            self.pass_options,
        );
        assert!(error.some().is_none(), "LLVM has the `mem2reg` pass");
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        dispose_pass_options(self.pass_options);
        dispose_context(self.context);
        self.files.drain(..).for_each(dispose_buffer);
    }
}
