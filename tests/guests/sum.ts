// A guest in AssemblyScript: adds up the numbers in its input.

@external("wasi_snapshot_preview1", "fd_read")
declare function fd_read(fd: u32, buffers: usize, count: usize, read: usize): u32;
@external("wasi_snapshot_preview1", "fd_write")
declare function fd_write(fd: u32, buffers: usize, count: usize, written: usize): u32;

// A buffer's address and length, then the length that the host answers.
const io = memory.data(12);

function describe(buffer: ArrayBuffer): usize {
  store<usize>(io, changetype<usize>(buffer));
  store<u32>(io, buffer.byteLength, 4);
  return io;
}

export function _start(): void {
  const chunk = new ArrayBuffer(4096);
  let input = "";
  while (fd_read(0, describe(chunk), 1, io + 8) == 0 && load<u32>(io, 8) > 0) {
    input += String.UTF8.decode(chunk.slice(0, load<u32>(io, 8)));
  }
  const amounts = input.split('"').map<u64>((text) => u64.parse(text, 10)).filter((amount) => amount > 0);
  const total = amounts.reduce<u64>((sum, amount) => sum + amount, 0);
  fd_write(1, describe(String.UTF8.encode(`{"total":"${total}","count":${amounts.length}}`)), 1, io + 8);
}
