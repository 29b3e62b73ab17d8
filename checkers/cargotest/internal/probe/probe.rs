//! Linked into every program of the workspace. It does nothing unless REVALIDATE_PROBE names a folder.
//!
//! It then appends lines to a file there, which is named for the process. Each has the time in microseconds, 1 if a watched
//! static may have changed or else 0, the coverage counters that were raised since the last line, a tab, and a label:
//! "start", "exit", or what libtest printed as it began a test.
#![no_std]

extern "C" {
    static mut __start___llvm_prf_cnts: u64;
    static mut __stop___llvm_prf_cnts: u64;
    static __ehdr_start: u8;
    static etext: u8;
    fn __real_write(fd: i32, text: *const u8, size: usize) -> isize;
    fn access(path: *const u8, mode: i32) -> i32;
    fn clock_gettime(clock: i32, time: *mut [isize; 2]) -> i32;
    fn fclose(file: *mut u8) -> i32;
    fn fopen(path: *const u8, mode: *const u8) -> *mut u8;
    fn fprintf(file: *mut u8, format: *const u8, ...) -> i32;
    fn getenv(name: *const u8) -> *const u8;
    fn getpid() -> i32;
    fn linkat(from_dir: i32, from: *const u8, to_dir: i32, to: *const u8, flags: i32) -> i32;
    fn pthread_self() -> usize;
    fn snprintf(to: *mut u8, size: usize, format: *const u8, ...) -> i32;
    fn strdup(text: *const u8) -> *const u8;
    fn strncmp(a: *const u8, b: *const u8, size: usize) -> i32;
    fn strtol(text: *const u8, end: *mut *const u8, base: i32) -> isize;
    fn unsetenv(name: *const u8) -> i32;
}

/// Takes the place of the name under which LLVM would leave a profile in the working folder.
#[no_mangle]
pub static revalidate_nowhere: [u8; 10] = *b"/dev/null\0";

/// Makes sure that the section is there, even in a program that has no counter of its own.
#[used]
#[link_section = "__llvm_prf_cnts"]
static mut SPARE: u64 = 0;

#[used]
#[link_section = ".init_array"]
static START: unsafe extern "C" fn() = start;

#[used]
#[link_section = ".fini_array"]
static EXIT: unsafe extern "C" fn() = exit;

static mut FOLDER: *const u8 = core::ptr::null();
static mut MAIN_THREAD: usize = 0;
static mut PERIOD: i32 = 0;
/// The offset from `revalidate_nowhere` and the size of each static to watch, as text.
static mut WATCHED: *const u8 = b"\0".as_ptr();
static mut LAST_WORDS: u64 = 0;
static mut FIRST_POINTERS: u64 = 0;

unsafe fn path(format: &[u8], number: i32) -> [u8; 4096] {
    let mut path = [0; 4096];
    snprintf(path.as_mut_ptr(), path.len(), format.as_ptr(), FOLDER, number);
    path
}

unsafe extern "C" fn start() {
    let folder = getenv(b"REVALIDATE_PROBE\0".as_ptr());
    if folder.is_null() {
        return;
    }
    FOLDER = strdup(folder);
    let watched = getenv(b"REVALIDATE_PROBE_WATCH\0".as_ptr());
    if !watched.is_null() {
        WATCHED = strdup(watched);
        MAIN_THREAD = pthread_self();
        unsetenv(b"REVALIDATE_PROBE\0".as_ptr()); // what a test starts is not recorded
        unsetenv(b"REVALIDATE_PROBE_WATCH\0".as_ptr());
    } else {
        // rustdoc deletes the program, which alone says what the counters mean.
        const WORKING_FOLDER: i32 = -100;
        const FOLLOW_LINK: i32 = 0x400;
        linkat(WORKING_FOLDER, b"/proc/self/exe\0".as_ptr(), WORKING_FOLDER, path(b"%s/%d.exe\0", getpid()).as_ptr(), FOLLOW_LINK);
    }
    record(b"start".as_ptr(), 5);
}

unsafe extern "C" fn exit() {
    if !FOLDER.is_null() {
        record(b"exit".as_ptr(), 4);
    }
}

/// With one test at a time, libtest's main thread prints "test NAME ... " before each, and "test result: " after the last.
#[no_mangle]
pub unsafe extern "C" fn __wrap_write(fd: i32, text: *const u8, size: usize) -> isize {
    if fd == 1 && size > 5 && pthread_self() == MAIN_THREAD {
        let skip = (*text == b'\n') as usize;
        if strncmp(text.add(skip), b"test \0".as_ptr(), 5) == 0 {
            record(text.add(skip), size - skip);
        }
    }
    __real_write(fd, text, size)
}

/// Says whether the watched statics have changed since the last call, or may hold a pointer to data that they did not
/// start with. What is behind such a pointer can change unseen. Any large word is taken for one, unless it points to code.
unsafe fn statics_may_have_changed() -> bool {
    let mix = |sum: u64, word: u64| (sum.rotate_left(29) ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let code = core::ptr::addr_of!(__ehdr_start) as u64..core::ptr::addr_of!(etext) as u64;
    let (mut words, mut pointers, mut rest) = (0, 0, WATCHED);
    while *rest != 0 {
        let start = revalidate_nowhere.as_ptr().wrapping_offset(strtol(rest, &mut rest, 10));
        let (size, mut word) = (strtol(rest, &mut rest, 10) as usize, 0);
        for i in 0..size {
            word |= (start.wrapping_add(i).read_volatile() as u64) << (i % 8 * 8);
            if i % 8 == 7 || i == size - 1 {
                words = mix(words, word);
                pointers = mix(pointers, if size >= 8 && word >= 1 << 16 && !code.contains(&word) { word } else { 0 });
                word = 0;
            }
        }
    }
    if PERIOD == 1 {
        (LAST_WORDS, FIRST_POINTERS) = (words, pointers);
    }
    let changed = words != LAST_WORDS || pointers != FIRST_POINTERS;
    LAST_WORDS = words;
    changed
}

unsafe fn record(label: *const u8, size: usize) {
    PERIOD += 1;
    access(path(b"%s/periods/%d\0", PERIOD).as_ptr(), 0); // divides the trace
    let file = fopen(path(b"%s/%d.log\0", getpid()).as_ptr(), b"ae\0".as_ptr());
    if file.is_null() {
        return;
    }
    let mut time = [0; 2];
    clock_gettime(1, &mut time);
    fprintf(file, b"%lld %d\0".as_ptr(), time[0] as i64 * 1_000_000 + time[1] as i64 / 1000, statics_may_have_changed() as i32);
    let first = core::ptr::addr_of_mut!(__start___llvm_prf_cnts);
    let count = (core::ptr::addr_of_mut!(__stop___llvm_prf_cnts) as usize - first as usize) / 8;
    for i in 0..count {
        let counter = first.wrapping_add(i);
        if counter.read_volatile() != 0 {
            counter.write_volatile(0);
            fprintf(file, b" %zu\0".as_ptr(), i);
        }
    }
    fprintf(file, b"\t%.*s\n\0".as_ptr(), size as i32, label);
    fclose(file);
}
