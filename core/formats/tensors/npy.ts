/** NumPy's `.npy` format, version 1. The values follow this header, in row-major order. */

export function npyHeader(type: string, shape: number[]): Buffer {
  const sides = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const text = `{'descr': '${type}', 'fortran_order': False, 'shape': (${sides}), }`;
  const header = Buffer.alloc(64 * Math.ceil((text.length + 11) / 64), ' ');
  header.write('\x93NUMPY\x01\x00', 'latin1');
  header.writeUInt16LE(header.length - 10, 8);
  header.write(text, 10, 'latin1');
  header.write('\n', header.length - 1);
  return header;
}
