//! A guest in Rust, for `wasm32-unknown-unknown`: adds up the numbers in its input.

#[repr(C)]
struct Buffer(*const u8, usize);

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn fd_read(fd: u32, buffers: &Buffer, count: usize, read: &mut usize) -> u32;
    fn fd_write(fd: u32, buffers: &Buffer, count: usize, written: &mut usize) -> u32;
}

fn read_input() -> String {
    let (mut input, mut chunk, mut read) = (Vec::new(), [0; 4096], 0);
    // SAFETY: the host writes at most `chunk.len()` bytes.
    while unsafe { fd_read(0, &Buffer(chunk.as_mut_ptr(), chunk.len()), 1, &mut read) } == 0 && read > 0 {
        input.extend(&chunk[..read]);
    }
    String::from_utf8(input).unwrap()
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    let amounts: Vec<u128> = read_input().split('"').filter_map(|text| text.parse().ok()).collect();
    let output = format!(r#"{{"total":"{}","count":{}}}"#, amounts.iter().sum::<u128>(), amounts.len());
    // SAFETY: the host only reads `output`.
    unsafe { fd_write(1, &Buffer(output.as_ptr(), output.len()), 1, &mut 0) };
}
