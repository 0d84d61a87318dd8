/** Stands in for yazl's CRC-32 in the build. That one is JavaScript, and would take a fifth of the time of packing. */
exports.unsigned = process.getBuiltinModule('node:zlib').crc32;
