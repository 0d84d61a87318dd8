/** What native code holds. Resident memory cannot tell: it swings by 60 MB as V8 resizes its heap. */
import v8 from 'node:v8';
import vm from 'node:vm';
import koffi from 'koffi';

v8.setFlagsFromString('--expose-gc');
const collectGarbage = vm.runInNewContext('gc');

const FIELDS = 'arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost'.split(' ');

/** The bytes that glibc's malloc has handed out and not got back, once JavaScript's garbage is collected. */
export function allocatedBytes() {
  const info = koffi.struct(Object.fromEntries(FIELDS.map((field) => [field, 'size_t'])));
  const mallinfo = koffi.load('libc.so.6').func('mallinfo2', info, []);
  // V8 frees dead array buffers on another thread. The second collection waits for those of the first.
  collectGarbage();
  collectGarbage();
  const { uordblks: small, hblkhd: mapped } = mallinfo();
  return small + mapped;
}
